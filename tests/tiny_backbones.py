"""Instruction models with random weights, small enough to convert in a moment."""

from itertools import product

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    "{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}"
)
ENGLISH = (
    "The dog ran to the beach. A storm came in, and rain fell on the river all winter.\n\n"
    "She found ice cream in a small garden. We saw light over water, sand and stone! They left."
)
SYLLABLES = " ".join(map("".join, product("bdfgklmnprstvz", "aeiou", "bdgkmnptz")))
CHINESE = "春梦想坚持朋友温暖城市孤独教育青我们的在是有天山水，。"
FAMILIES = {
    "llama": (transformers.LlamaConfig, {"tie_word_embeddings": True}),
    "qwen2": (transformers.Qwen2Config, {}),
    "qwen3": (transformers.Qwen3Config, {"head_dim": 32}),
    "mistral": (transformers.MistralConfig, {}),  # which is refused
}


def tiny_backbone(folder, family="llama", dtype=torch.bfloat16, shard="1GB", **changes):
    """The Qwens have tokens for some Chinese characters."""
    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1000,
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    known = [ENGLISH, *CHINESE * family.startswith("qwen")]
    words.train_from_iterator([*known * 99, SYLLABLES], trainer)  # most tokens start a word
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|im_end|>", chat_template=TEMPLATE
    ).save_pretrained(folder)

    kind, own = FAMILIES[family]
    sizes = {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 2048}
    config = kind(vocab_size=1024, bos_token_id=0, eos_token_id=1, **sizes | own | changes)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        network = transformers.AutoModelForCausalLM.from_config(config)
        for name, weights in network.named_parameters():  # so that biases and gains matter too
            weights.normal_(1 if "norm" in name else 0, 0.15)
    network.to(dtype).save_pretrained(folder, max_shard_size=shard)
    return folder
