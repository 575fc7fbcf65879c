"""Writes or reads a pool's objects, and prints "NAME SHA256" for each.

    write POOL PREFIX SIZE COUNT PAUSE   random objects, until COUNT or the end of standard input
    read POOL PREFIX
"""

import hashlib
import os
import select
import sys

import rados


def report(name: str, data: bytes) -> None:
    print(name, hashlib.sha256(data).hexdigest(), flush=True)


def write(pool: rados.Ioctx, prefix: str, size: int, count: int, pause: float) -> None:
    for number in range(count):
        name, data = f"{prefix}{number}", os.urandom(size)
        pool.write_full(name, data)
        report(name, data)
        if pause and select.select([sys.stdin], [], [], pause)[0]:
            return


def read(pool: rados.Ioctx, prefix: str) -> None:
    for found in pool.list_objects():
        if found.key.startswith(prefix):
            report(found.key, pool.read(found.key, pool.stat(found.key)[0]))


def main(verb: str, pool_name: str, prefix: str, *args: str) -> None:
    cluster = rados.Rados()
    cluster.conf_parse_env()
    with cluster, cluster.open_ioctx(pool_name) as pool:
        if verb == "write":
            write(pool, prefix, int(args[0]), int(args[1]), float(args[2]))
        else:
            read(pool, prefix)


main(*sys.argv[1:])
