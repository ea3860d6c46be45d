"""The column typer: what a column of strings holds, wherever it came from.

`inference` chooses a `parser` for each column on a sample, and the model's schema keeps that
parser's `notation`. `frames` applies both to rows in memory, as `DataFile` does to a file.

A fork leaves polars' pool of threads dead, and whatever waits for it hangs. So all that predicting
needs here keeps to Python, NumPy and the methods of Series that run on the caller's thread.
"""
