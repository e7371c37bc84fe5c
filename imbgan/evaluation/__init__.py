"""Judge what a sampler did: comparisons, reports and plots."""

from ._column_plots import plot_columns
from ._compare import compare_samplers
from ._comparison import Comparison
from ._image_plots import plot_images, plot_transplants
from ._per_class import per_class_report
from ._quality import quality_report
from ._report import Report
from ._score_plots import plot_comparison, plot_losses, plot_operating_point
from ._splitting import LabeledStratifiedKFold

__all__ = [
    "Comparison",
    "LabeledStratifiedKFold",
    "Report",
    "compare_samplers",
    "per_class_report",
    "plot_columns",
    "plot_comparison",
    "plot_images",
    "plot_losses",
    "plot_operating_point",
    "plot_transplants",
    "quality_report",
]
