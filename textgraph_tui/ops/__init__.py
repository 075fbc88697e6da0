"""Numerical kernels on arrays: SpMM, SVM, SVD and kNN. The C++ extension is called from here."""
