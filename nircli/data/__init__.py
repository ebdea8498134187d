"""Reading the data that a model runs on, in every form, as one `Samples` type."""
