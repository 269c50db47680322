from .assessment import assess as assess
from .report.output import write_report as write_report
from .report.summary import summarise as summarise
from .result import Assessment as Assessment
from .table import Table as Table
from .table import read_table as read_table
