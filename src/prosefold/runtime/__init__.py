"""What any model needs in order to run: its folder, and ONNX Runtime."""
