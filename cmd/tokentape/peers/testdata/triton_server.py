"""A stand-in for Triton, built on tritonclient's own stubs and serializers.

The model "mirror" returns each input reversed, and "words" streams its prompt
back word by word. Prints its gRPC and HTTP URLs, then serves until stdin ends.
"""

import json
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray
from tritonclient import utils
from tritonclient.grpc import service_pb2 as pb
from tritonclient.grpc import service_pb2_grpc as stubs

HEADER_LENGTH = "Inference-Header-Content-Length"


def decode(datatype: str, raw: bytes) -> NDArray[Any]:
    if datatype == "BYTES":
        return np.asarray(utils.deserialize_bytes_tensor(raw))
    return np.frombuffer(raw, utils.triton_to_np_dtype(datatype))


def encode(datatype: str, values: NDArray[Any]) -> bytes:
    if datatype == "BYTES":
        return bytes(utils.serialize_byte_tensor(values).item())
    return values.tobytes()


class Service(stubs.GRPCInferenceServiceServicer):
    def ModelInfer(
        self, request: pb.ModelInferRequest, context: grpc.ServicerContext
    ) -> pb.ModelInferResponse:
        if request.model_name != "mirror":
            context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
        response = pb.ModelInferResponse(model_name="mirror", id=request.id)
        for tensor, raw in zip(request.inputs, request.raw_input_contents):
            datatype = tensor.datatype
            response.outputs.add(
                name=tensor.name, datatype=datatype, shape=tensor.shape
            )
            mirrored = decode(datatype, raw)[::-1]
            response.raw_output_contents.append(encode(datatype, mirrored))
        return response

    def ModelStreamInfer(
        self, requests: Iterator[pb.ModelInferRequest], _: grpc.ServicerContext
    ) -> Iterator[pb.ModelStreamInferResponse]:
        for request in requests:
            words = decode("BYTES", request.raw_input_contents[0])[0].split()
            for i, word in enumerate(words):
                response = pb.ModelInferResponse(model_name="words", id=request.id)
                response.outputs.add(name="text_output", datatype="BYTES", shape=[1])
                piece = np.array([b" " + word], dtype=object)
                response.raw_output_contents.append(encode("BYTES", piece))
                final = response.parameters["triton_final_response"]
                final.bool_param = i == len(words) - 1
                yield pb.ModelStreamInferResponse(infer_response=response)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        size = int(self.headers.get(HEADER_LENGTH, len(body)))
        tensors, rest, blobs = json.loads(body[:size])["inputs"], body[size:], b""
        for tensor in tensors:
            if "data" in tensor:
                tensor["data"].reverse()
                continue
            size, datatype = (
                tensor["parameters"]["binary_data_size"],
                tensor["datatype"],
            )
            blobs += encode(datatype, decode(datatype, rest[:size])[::-1])
            rest = rest[size:]
        head = json.dumps({"model_name": "mirror", "outputs": tensors}).encode()
        self.send_response(200)
        if blobs:
            self.send_header(HEADER_LENGTH, str(len(head)))
        self.send_header("Content-Length", str(len(head + blobs)))
        self.end_headers()
        self.wfile.write(head + blobs)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(4))
    stubs.add_GRPCInferenceServiceServicer_to_server(Service(), server)
    grpc_port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    origin = "http://127.0.0.1"
    print(f"gRPC {origin}:{grpc_port} HTTP {origin}:{http.server_port}", flush=True)
    sys.stdin.read()
    server.stop(None)


if __name__ == "__main__":
    main()
