"""The `bitgym` binary that links libtorch. The package `bitgym` starts it to train.

`python -m bitgym_train.libtorch` downloads libtorch ahead of the first run.
"""
