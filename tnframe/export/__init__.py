"""A model's prediction as a few products of lookup tables, and those as SQL, ONNX or sheets."""
