"""The caller's models and data, handled by scikit-learn's conventions without importing it."""
