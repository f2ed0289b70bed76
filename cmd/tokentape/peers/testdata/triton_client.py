"""Calls triton_server.py with NVIDIA's client: triton_client.py GRPC_URL HTTP_URL.

Prints one line for each inference, with the tensors that the client decoded.
"""

import json
import queue
import sys
from typing import Any

import numpy as np
import tritonclient.grpc as triton_grpc
import tritonclient.http as triton_http
from numpy.typing import NDArray
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

Tensor = dict[str, Any]

ARRAYS: dict[str, NDArray[Any]] = {
    "scores": np.array([[0.5, -1.25, 3], [1024.125, 0, -7]], dtype=np.float32),
    "ids": np.array([-(2**40), 7, 2**52], dtype=np.int64),
    "pixels": np.array([0, 200, 255], dtype=np.uint8),
    "flags": np.array([True, False, False]),
    "labels": np.array([b"walrus", "café 光".encode(), b""], dtype=object),
}
HALVES: dict[str, NDArray[Any]] = {"halves": np.array([0.5, -2], dtype=np.float16)}


def inputs(module: Any, arrays: dict[str, NDArray[Any]], **options: bool) -> list[Any]:
    return [
        module.InferInput(
            name, list(array.shape), np_to_triton_dtype(array.dtype)
        ).set_data_from_numpy(array, **options)
        for name, array in arrays.items()
    ]


def describe(result: Any, name: str) -> Tensor:
    array = result.as_numpy(name)
    values = [v.decode() if isinstance(v, bytes) else v for v in array.ravel().tolist()]
    datatype = np_to_triton_dtype(array.dtype)
    return {"name": name, "datatype": datatype, "shape": array.shape, "values": values}


def report(tensors: list[Tensor], error: str = "") -> None:
    print(json.dumps({"tensors": tensors, "error": error}))


def call_unary(client: Any) -> None:
    arrays = ARRAYS | HALVES
    for compression in (None, "gzip"):
        result = client.infer(
            "mirror",
            inputs(triton_grpc, arrays),
            parameters={"a": 1, "b": "two", "c": True},
            compression_algorithm=compression,
        )
        report([describe(result, name) for name in arrays])
    try:
        client.infer("absent", inputs(triton_grpc, arrays))
    except InferenceServerException as error:
        report([], str(error))


def call_stream(client: Any) -> None:
    """Sends each prompt only when the one before has been answered."""
    results: queue.Queue[Any] = queue.Queue()
    client.start_stream(lambda result, error: results.put(result or error))
    for i, prompt in enumerate(["the walrus of café 光", "a second 😀 prompt"]):
        text = {"text_input": np.array([prompt.encode()], dtype=object)}
        client.async_stream_infer(
            "words", inputs(triton_grpc, text), request_id=f"r{i}"
        )
        pieces = [results.get(timeout=60) for _ in prompt.split()]
        report([describe(piece, "text_output") for piece in pieces])
    client.stop_stream()
    assert results.empty(), results.get()


def call_http(client: Any) -> None:
    for binary, arrays in ((True, ARRAYS | HALVES), (False, ARRAYS)):
        result = client.infer("mirror", inputs(triton_http, arrays, binary_data=binary))
        report([describe(result, name) for name in arrays])


def main() -> None:
    grpc_address, http_address = (url.removeprefix("http://") for url in sys.argv[1:])
    with triton_grpc.InferenceServerClient(grpc_address) as client:
        call_unary(client)
        call_stream(client)
    with triton_http.InferenceServerClient(http_address) as client:
        call_http(client)


if __name__ == "__main__":
    main()
