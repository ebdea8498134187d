"""What releases of the `nir` library make of a model, without importing one."""
