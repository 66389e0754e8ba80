"""Tables, from a file to the rows that an SVM sees. Importing this imports pandas.

layout           A text file's separator, header and decimal mark.
reader           A file as a data frame, and the line of each row.
cells            A column's cells as numbers, dates or categories.
guessing         What a column holds, and whether the labels are classes.
schema           What a model file records about a table.
encoder          The transformer that imputes, scales and one-hot encodes.
training_table   The rows to train on.
new_table        The rows to predict, and the table of their predictions.
"""

from .encoder import TableEncoder
from .new_table import NewTable
from .schema import Schema
from .training_table import TrainingTable

__all__ = ["NewTable", "Schema", "TableEncoder", "TrainingTable"]

TableEncoder.__module__ = "mltk.io"  # so that pickles outlive the private modules
