// Finding NVIDIA's runtime library, and its version, inside a file.
#pragma once

#include "common/binary/elf_file.hpp"

namespace gpurun {

/// True for libcudart, and for what was linked with libcudart_static, stripped or not.
bool holds_cuda_runtime(const ElfFile& elf);
/// `13.0`, from a file that holds the runtime. Known for x86-64 only.
std::optional<std::string> cuda_runtime_version(const ElfFile& elf);

/// What `libcudart.so.13` or `libcublas.so.12` says; nothing if its number is not the toolkit's.
std::optional<std::string> cuda_version_of_soname(std::string_view soname);
/// The major version of the toolkit that writes this PTX ISA version.
std::optional<std::string> cuda_version_of_ptx(std::string_view isa);

}  // namespace gpurun
