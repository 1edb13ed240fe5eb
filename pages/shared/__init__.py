"""The settings and controls that several pages share: the data, the model and its fit."""
