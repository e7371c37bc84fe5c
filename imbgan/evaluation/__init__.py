"""Judge what a sampler did: comparisons, reports and plots."""

from ._comparison import Comparison, compare_samplers
from ._per_class import per_class_report
from ._quality import quality_report
from ._report import Report
from ._sample_plots import plot_columns, plot_images
from ._score_plots import plot_comparison, plot_losses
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
    "quality_report",
]
