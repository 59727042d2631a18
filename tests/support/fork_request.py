"""python fork_request.py SOCKET ARGUMENTS    stands for `notegate ARGUMENTS`, which forking.py runs."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as line:
    line.connect(sys.argv[1])
    socket.send_fds(line, [b"."], [0, 1, 2])
    line.sendall(marshal.dumps((sys.argv[2:], os.getcwd(), dict(os.environ))))
    if (status := int(line.recv(16))) < 0:
        os.kill(os.getpid(), -status)
    os._exit(status)
