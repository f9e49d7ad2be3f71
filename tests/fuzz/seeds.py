"""Writes starting inputs for each fuzz target below the given folder. Needs no CUDA toolkit."""

import struct
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "schema/examples"
PTX, SASS = 1, 2
LZ4, ZSTD, SUFFIX_A = 0x2000, 0x8000, 0x100000

SOURCE = rb"""
const char* strings[] = {"cudaErrorCudartUnloading", "driver shutting down"};
asm(".text; .byte 0x48, 0x85, 0xff, 0x74, 0x0b, 0xc7, 0x07;"
    ".long 13000; .byte 0x31, 0xc0, 0xc3, 0, 0");
int puts(const char*);
int main(void) { return puts(strings[0]); }
"""


def compile_seed(output: Path, *flags: str) -> bytes:
    small = "-Wl,-z,noseparate-code,-z,norelro"
    subprocess.run(["cc", "-s", small, "-o", output, "-xc", "-", *flags], input=SOURCE, check=True)
    return output.read_bytes()


def elf_files(folder: Path) -> list[bytes]:
    library = folder / "libseed.so"
    return [
        compile_seed(library, "-shared", "-fPIC", "-Wl,-soname,lib/libseed.so,--default-symver"),
        compile_seed(folder / "seed", "-Wl,-rpath,$ORIGIN:/lib,--no-as-needed", f"-Wl,{library}"),
        compile_seed(folder / "seed", "-no-pie", "-Wl,--disable-new-dtags,-rpath,/lib"),
    ]


def image(kind: int, target: int, content: bytes, flags: int = 0) -> bytes:
    body = content
    if flags & LZ4:
        body = bytes([len(content) << 4]) + content
    elif flags & ZSTD:
        block = (len(content) << 3 | 1).to_bytes(3, "little")
        body = b"\x28\xb5\x2f\xfd\x20" + bytes([len(content)]) + block + content
    fields = kind, 0x101, 64, len(body), len(body), 0, 4, 8, target, 0, 0, flags, 0, len(content)
    return struct.pack("<HHIQIIHHIIIQQQ", *fields) + body


def container(*images: bytes) -> bytes:
    body = b"".join(images)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def fat_binaries() -> list[bytes]:
    plain = container(image(SASS, 80, b".text.kernel"), image(PTX, 80, b".entry k", LZ4))
    packed = container(image(SASS, 90, b".text.k", ZSTD | SUFFIX_A))
    modules = b"def _a_cu\0_a_cu\0_cuda_device_runtime_cu\0"
    return [plain + packed, b"NEXT SECTION".join([packed + container(), plain + packed, modules])]


def loader_caches() -> list[bytes]:
    header = struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", 1)
    cache = header + struct.pack("<IIIIQ", 0x303, 77, 72, 0, 0) + b"/lib/libseed.so\0"
    return [cache, struct.pack("<12sI16x", b"ld.so-1.7.0", 1) + cache]


def frames() -> list[bytes]:
    """With no checksums: the target mends the first one."""

    def frame(kind: int, message: bytes, body: bytes = b"") -> bytes:
        return struct.pack("<QIIII", 0, len(message), len(body), 0, kind) + message + body

    ended = (EXAMPLES / "job_ended.json").read_bytes()
    node = b'{"job":{"base64":"/w=="},"node":{"gpus":[{"name":"\\u00e9","memory":1024}]}}'
    order = b'{"job":"a","offset":7,"last":true}'
    block = (len(order) << 3 | 1).to_bytes(3, "little")
    packed = b"\x28\xb5\x2f\xfd\x20" + bytes([len(order)]) + block + order
    return [frame(204, ended), frame(206, node), frame(102, order, b"body"), frame(102, packed)]


def scheduler_outputs() -> list[bytes]:
    """In the order of the target's first byte."""
    queue = "<job_list><JB_name>a</JB_name><JB_job_number>3</JB_job_number><state>Eqw</state>"
    complexes = "gpu g INT <= YES YES 0 0\nrmem r MEMORY <= YES JOB 0 0\n"
    outputs = [
        "advice\n4;cluster\n",
        "3\n",
        "4|a|PENDING|2027-01-02T10:00:00|QOSMaxGRESPerJob|gpu,cpu\n5|b|TIMEOUT|N/A|None|gpu\n",
        f"<job_info><queue_info>{queue}</job_list></queue_info></job_info>",
        "CANCELLED by 7|0:15\n",
        "error reason 1: 01/02/2027 10:00:00 [7:8]: no such file\nfailed 37 : h_rt\n",
        "gpu*|up|1-00:00:00|gpu:a100:4(S:0,1),gpu:2,shard:8|3\ncpu|up|30:00|(null)|1\n",
        f"{complexes}\0gpu.q\0smp\0node\0\ngpu.q@node BIP\n\tqf:h_rt=1:08:00:00\n--\n",
        "Account=a QOS=q Partition=p TRES=mem=1G,gres/gpu=2\0PartitionName=p QoS=r\0"
        "q||mem=4G||\nr|||gres/gpu=3|\0a|gres/gpu=5\0a|gres/gpu=1",
    ]
    return [bytes([choice]) + output.encode() for choice, output in enumerate(outputs)]


def main(folder: Path) -> None:
    programs = elf_files(folder)
    seeds = {
        "elf": programs,
        "elf_edit": programs,
        "fat_binary": fat_binaries(),
        "loader_cache": loader_caches(),
        "frame": frames(),
        "scheduler": scheduler_outputs(),
        "difference": [SOURCE + SOURCE.replace(b"0x48", b"0x49")],
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir()
        for number, content in enumerate(inputs):
            (folder / target / str(number)).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
