"""Read and write LIBSVM's model files."""

from ._models import load_libsvm_model, save_libsvm_model

__all__ = ["load_libsvm_model", "save_libsvm_model"]
