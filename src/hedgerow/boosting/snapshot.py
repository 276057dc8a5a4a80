"""A fitted classifier as plain data that JSON can hold, and back. docs/files.md gives the layout."""

from dataclasses import asdict
from numbers import Integral
from typing import Any

import numpy as np

from hedgerow.boosting.booster import Booster
from hedgerow.boosting.examples import class_array, in_order
from hedgerow.boosting.fitting import Fit
from hedgerow.boosting.levels import Ranking
from hedgerow.boosting.model import Forest, Model, Schema
from hedgerow.boosting.trees import MOST_LEAVES, SPLIT, Splits
from hedgerow.core.arrays import Floats
from hedgerow.core.guarantee import Guarantee
from hedgerow.core.plain import finite_array, from_plain, to_plain


def describe(classifier: Booster) -> dict[str, Any]:
    model, options = classifier.model_, classifier.settings()
    forest, schema = model.forest("save"), model.schema
    if not isinstance(options["random_state"], Integral):
        options["random_state"] = None
    if isinstance(options["class_weight"], dict):
        options["class_weight"] = tuple(options["class_weight"].items())
    return {
        "kind": "adaboost",
        "options": {name: to_plain(value) for name, value in options.items()},
        "algorithm": classifier.algorithm_,
        "classes": [to_plain(label) for label in in_order(schema.classes)],
        "class_dtype": schema.classes.dtype.str,
        "features": schema.names or schema.count,
        "text": [{"feature": feature, **asdict(ranking)} for feature, ranking in schema.rankings.items()],
        "base": model.base.tolist(),
        "scale": model.scale,
        "bias": model.bias.tolist(),
        "trees": [
            {"splits": splits.tolist(), "values": values.tolist(), "cover": cover.tolist()}
            for splits, values, cover in forest.trees()
        ],
        "edges": classifier.edges_.tolist(),
        "weights": classifier.estimator_weights_.tolist(),
        "log_bounds": classifier.log_bounds_.tolist(),
        "guarantee": asdict(classifier.guarantee_),
    }


def restore(data: dict[str, Any]) -> Booster:
    options = {name: from_plain(value) for name, value in data["options"].items()}
    if isinstance(options["class_weight"], tuple):
        options["class_weight"] = dict(options["class_weight"])
    names = None if isinstance(data["features"], int) else [str(name) for name in data["features"]]
    count = len(names) if names is not None else data["features"]
    rankings = {
        int(text["feature"]): Ranking(
            range(count)[text["column"]],
            {level: int(rank) for level, rank in text["ranks"].items()},
            int(text["other"]),
        )
        for text in data["text"]
    }
    classes = class_array([from_plain(label) for label in data["classes"]], np.dtype(data["class_dtype"]))
    width = 1 if len(classes) == 2 else len(classes)
    schema = Schema(count, names, rankings, classes)
    if len(classes) < 2 or set(rankings) != schema.text | set(range(count, len(schema.sources))):
        raise ValueError("its classes, or the features that it makes from text, are incomplete")
    forest = Forest.of([_restore_tree(tree, len(schema.sources), width) for tree in data["trees"]], width)
    base, bias = (finite_array(data[name], (width,)) for name in ("base", "bias"))
    model = Model(schema, forest, base, finite_array([data["scale"]], (1,)).item(), bias)
    edges, weights, log_bounds = (
        finite_array(data[name], (len(forest),)) for name in ("edges", "weights", "log_bounds")
    )
    fit = Fit(model, edges, weights, log_bounds, Guarantee(**data["guarantee"]), None)
    return Booster(**options)._take(fit, data["algorithm"])


def _restore_tree(tree: dict[str, Any], features: int, width: int) -> tuple[Splits, Floats, Floats]:
    splits = np.array([tuple(split) for split in tree["splits"]], dtype=SPLIT)
    known_leaves = (splits["leaf"] >= 0) & (splits["leaf"] <= np.arange(len(splits)))
    known_features = (splits["feature"] >= 0) & (splits["feature"] < features)
    if len(splits) >= MOST_LEAVES or not (known_leaves & known_features & np.isfinite(splits["threshold"])).all():
        raise ValueError("a tree refers to a leaf or a feature that does not exist")
    return (
        splits,
        finite_array(tree["values"], (len(splits) + 1, width)),
        finite_array(tree["cover"], (len(splits) + 1,)),
    )
