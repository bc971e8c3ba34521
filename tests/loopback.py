"""A file server on 127.0.0.1 that misbehaves as real hosts do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve(files, mishaps=()):
    """Yields the address and the requests' ranges. Each mishap, "cut" or a status, spoils one."""
    waiting, ranges = list(mishaps), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            ranges.append(self.headers["Range"])
            mishap = waiting.pop(0) if waiting else None
            if isinstance(mishap, int) or self.path not in files:
                self.send_error(mishap or 404)
                return
            start = int((self.headers["Range"] or "bytes=0-")[6:-1])
            body = files[self.path][start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if mishap == "cut" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", ranges
        finally:
            server.shutdown()
