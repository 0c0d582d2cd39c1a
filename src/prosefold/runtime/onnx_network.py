"""A small network on ONNX Runtime."""

from pathlib import Path

from prosefold.support.arrays import Array

NETWORK_FILE = "network.onnx"


class OnnxNetwork:
    """It computes on one core, where networks this small are fastest. It can be pickled."""

    def __init__(self, source: Path | bytes) -> None:
        """From a model's folder, or from the bytes of the file in it."""
        import onnxruntime

        self.data = source if isinstance(source, bytes) else (source / NETWORK_FILE).read_bytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        self._session = onnxruntime.InferenceSession(self.data, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: Array) -> Array:
        return self._session.run(None, inputs)[0]

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.data,)
