"""fasttree show: a saved model, for reading."""

import click

import fasttree as ft
from fasttree._wording import counted, quoted
from fasttree.cli.flags import count
from fasttree.cli.screen import say, show

_MAX_IMPORTANCES = 10


@click.command()
@click.argument("model_path", metavar="MODEL.json")
@count(
    "--max-depth N", 0, "Cut the tree at this depth.  [default: where it grows too long to read]"
)
def command(model_path: str, max_depth: int | None) -> None:
    """Print a saved tree, and the features that a tree or forest relies on."""
    from fasttree.export.descriptions import describe_forest_rules, describe_size

    model = ft.load_model(model_path)
    if model.kind == "forest" and max_depth is None:
        tree = describe_forest_rules(model)
    else:
        tree = ft.export.text(model, "auto" if max_depth is None else max_depth)
    target = "" if model.target_name_ is None else f" {quoted(model.target_name_)}"
    features = counted(len(model.columns_), "feature")
    say(f"{describe_size(model).capitalize()} that predicts{target} from {features}.", "bold")
    say(repr(model))
    if len(getattr(model, "classes_", ())) == 2:
        say(f"The positive class is {quoted(model.positive_)}.")
    show(f"\n{tree}")
    shares = zip(model.feature_importances_, model.columns_, strict=True)
    used = sorted((pair for pair in shares if pair[0] > 0), key=lambda pair: -pair[0])
    if used:
        say("\nShare of the decrease in impurity", "bold")
    for share, column in used[:_MAX_IMPORTANCES]:
        show(f"{share:6.1%}  {column.name}")
    if len(used) > _MAX_IMPORTANCES:
        show(f"        and {len(used) - _MAX_IMPORTANCES:,} more")
