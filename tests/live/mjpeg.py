"""A Motion JPEG camera on loopback."""

import base64
import itertools
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

RATE = 10
PASSWORD = "s3cr/t @%41#"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        if camera.moved_to:
            self.send_response(302)
            self.send_header("Location", camera.moved_to)
            self.end_headers()
            return
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        camera.connections += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for number in itertools.count():
                camera.flowing.wait()
                if camera.closed:
                    return
                jpeg = camera.jpegs[number % len(camera.jpegs)]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                camera.sent += 1
                time.sleep(1 / RATE)

    def log_message(self, *_):
        pass


class MjpegCamera(ThreadingHTTPServer):
    moved_to = None

    def __init__(self, pictures, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme, self.connections = "https" if tls else "http", 0
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.flowing, self.closed, self.sent = threading.Event(), False, 0
        self.flowing.set()
        self.show(pictures)
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def show(self, pictures):
        self.jpegs = [cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes() for picture in pictures]

    def url(self, password="s3cr%2Ft @%2541#"):
        return f"{self.scheme}://admin:{password}@127.0.0.1:{self.server_port}/video"

    def __exit__(self, *_):
        self.closed = True
        self.flowing.set()
        self.shutdown()
        self.server_close()
