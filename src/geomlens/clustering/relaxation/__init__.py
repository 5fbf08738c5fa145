"""The metric relaxation of a sparse component, solved by Project and Forget."""
