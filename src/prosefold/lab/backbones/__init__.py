"""Pretrained models, through transformers and peft. Only their users pay for importing this."""
