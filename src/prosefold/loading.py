"""Finding a model by its name or folder. Only a pretrained backbone is ever downloaded."""

from pathlib import Path

from prosefold.recipes import load_recipe
from prosefold.recipes.model_settings import LeadSettings, SelectorSettings, Task
from prosefold.runtime.folder import CONFIG_FILE, HUB, Config, folder_of, load_config
from prosefold.summarize.lead import Lead
from prosefold.summarize.selector import Selector
from prosefold.summarize.summarizer import Summarizer
from prosefold.support.errors import UserError, needs_train_extra
from prosefold.write.writer import Writer


def open_model(
    name: str | Path,
    device: str,
    task: Task | None = None,
    backbone: str | None = None,
    graph: Path | None = None,
) -> Summarizer | Writer:
    """A folder that holds a model, or else the name of one that needs no folder of the user's."""
    model: Summarizer | Writer
    if name == "essayist" and not Path(name, CONFIG_FILE).is_file():
        from prosefold.write.essayist import open_essayist

        model = open_essayist(backbone, graph)
    elif backbone is not None or graph is not None:
        raise UserError(f"only essayist takes a backbone or a graph; {name} keeps its own")
    else:
        model = _open(name, device, task)
    if task and task != model.task:
        other = "summarize" if task == "essay" else "write"
        raise UserError(f"the model {name} is for another task; use `prosefold {other}`")
    return model


def _open(name: str | Path, device: str, task: Task | None) -> Summarizer | Writer:
    if isinstance(name, str) and name.startswith(HUB):
        with needs_train_extra(f"the model {name}"):
            from prosefold.lab.engines.opening import open_pretrained

            return open_pretrained(name.removeprefix(HUB), device, task)
    if name == "lead-3" and not Path(name, CONFIG_FILE).is_file():
        recipe = load_recipe(name)
        return Summarizer(Lead(Config(recipe=recipe, search=recipe.search)))
    folder = folder_of(name)
    config = load_config(folder)
    if isinstance(config.recipe.model, LeadSettings):
        return Summarizer(Lead(config))
    if isinstance(config.recipe.model, SelectorSettings):  # it is quickest on a CPU
        if device.partition(":")[0] not in ("auto", "cpu", "cuda", "mps", "xpu"):
            raise UserError(f"there is no device {device}; try auto or cpu")
        return Summarizer(Selector(folder, config))
    with needs_train_extra(f"the model {name}"):
        from prosefold.lab.engines.opening import open_trained

        return open_trained(folder, config, device)
