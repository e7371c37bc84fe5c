"""Rules between a table's columns, found from its rows. One kind of rule a file."""

from ._rule import Donors, RowBatch
from ._rule_set import RuleSet
from ._ties import Tie
