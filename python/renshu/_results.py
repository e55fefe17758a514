"""What the ready jobs return. In a notebook each shows itself as tables, curves or images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from . import _core, _display
from ._core import Evaluation, Prediction, Tensor

LONGEST_SIDE_SHOWN = 480


class TrainingRun:
    """A finished training."""

    def __init__(self, out: Path, evaluation: Evaluation) -> None:
        self.out = out
        """The run's folder, which `load` takes."""
        self.evaluation = evaluation
        """How the saved model did on the validation data."""

    @property
    def metrics(self) -> dict[str, float]:
        """The figures of that evaluation, such as "accuracy"."""
        return self.evaluation.metrics

    def __repr__(self) -> str:
        return f"TrainingRun(out={str(self.out)!r}, metrics={self.metrics})"

    def _repr_html_(self) -> str:
        report = self.out / "report.html"
        return (
            _display.framed(report.read_text("utf-8", "replace")) if report.exists() else self.evaluation._repr_html_()
        )


class Predictions(list[Prediction]):
    """The answers for several inputs, in their order."""

    def __init__(self, predictions: Iterable[Prediction], inputs: Sequence[str]) -> None:
        super().__init__(predictions)
        self._inputs = dict(zip(self, inputs, strict=True))

    def columns(self) -> dict[str, list[str] | list[float]]:
        """For a data frame: "label" and "probability", or a regression's "score"."""
        if self and not self[0].probabilities:
            return {"score": [answer.score for answer in self]}
        return {"label": [answer.label for answer in self], "probability": [answer.probability for answer in self]}

    def _repr_html_(self) -> str:
        columns = self.columns()
        rows = (
            [self._inputs.get(answer, "")[:200], *(cell if isinstance(cell, str) else f"{cell:.4g}" for cell in cells)]
            for answer, *cells in zip(self, *columns.values(), strict=True)
        )
        return _display.table(["input", *columns], rows, len(self))


class Segmentation:
    """An image with the class of each of its pixels."""

    def __init__(self, image: Tensor, mask: Tensor, labels: list[str], colors: list[list[int]]) -> None:
        self.image = image
        """u8 [channels, height, width]."""
        self.mask = mask
        """u8 [height, width]: positions in `labels`."""
        self.labels = labels
        """The names of the classes."""
        self.colors = colors
        """Their red, green and blue."""

    def overlay(self, opacity: float = 0.5) -> Tensor:
        """The image with the colours of its classes laid over it."""
        return _core.overlay_mask(self.image, self.mask, self.colors, opacity)

    def shares(self) -> dict[str, float]:
        """The share of the pixels that each class has got, the largest first, without those that got none."""
        shares = {label: (self.mask == number).mean().item() for number, label in enumerate(self.labels)}
        return {label: shares[label] for label in sorted(shares, key=lambda label: -shares[label]) if shares[label] > 0}

    def __repr__(self) -> str:
        return f"Segmentation({', '.join(f'{label} {share:.1%}' for label, share in self.shares().items())})"

    def _repr_html_(self) -> str:
        scale = min(LONGEST_SIDE_SHOWN / max(self.mask.shape), 1)
        size = [max(round(side * scale), 1) for side in self.mask.shape]
        tags = (
            _display.image_tag(_core.encode_jpeg(_core.resize_image(image, size)))
            for image in (self.image, self.overlay())
        )
        legend = (
            _display.swatch(self.colors[self.labels.index(label)], f"{label} {share:.1%}")
            for label, share in self.shares().items()
        )
        return f"<div>{' '.join(tags)}<p>{' '.join(legend)}</p></div>"


class Segmentations(list[Segmentation]):
    """The answers for several images, in their order."""

    def _repr_html_(self) -> str:
        return "".join(one._repr_html_() for one in self[: _display.MOST_SHOWN]) + _display.remainder(len(self))
