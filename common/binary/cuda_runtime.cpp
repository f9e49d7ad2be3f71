#include "common/binary/cuda_runtime.hpp"

namespace gpurun {

bool holds_cuda_runtime(const ElfFile& elf) {
  // From cudaGetErrorName() and cudaGetErrorString(); the samples' helper_cuda.h has the first.
  const std::string_view constants = elf.section(".rodata");
  return has_bytes(constants, "cudaErrorCudartUnloading") &&
         has_bytes(constants, "driver shutting down");
}

std::optional<std::string> cuda_runtime_version(const ElfFile& elf) {
  // The runtime's symbols are scrambled and no string gives its version. This is the heart of
  // cudaRuntimeGetVersion() since CUDA 10, in which only the jump's length and the version vary:
  // test %rdi,%rdi; je LENGTH; movl $VERSION,(%rdi); xor %eax,%eax
  constexpr std::string_view k_test = "\x48\x85\xff\x74";
  constexpr std::string_view k_store = "\xc7\x07";
  constexpr std::string_view k_succeed = "\x31\xc0";
  constexpr size_t k_store_at = k_test.size() + 1;
  constexpr size_t k_number_at = k_store_at + k_store.size();
  constexpr size_t k_length = k_number_at + sizeof(uint32_t) + k_succeed.size();
  constexpr uint32_t k_oldest = 5000;
  constexpr uint32_t k_newest = 30000;

  const std::string_view code = elf.section(".text");
  std::optional<std::string> version;
  for (size_t at = 0; (at = find_bytes(code, k_test, at)) != std::string_view::npos; ++at) {
    const std::string_view match = code.substr(at, k_length);
    if (match.size() < k_length || !match.substr(k_store_at).starts_with(k_store) ||
        !match.ends_with(k_succeed)) {
      continue;
    }
    // The last match counts: libraries are linked after the user's own code.
    const auto number = value_at<uint32_t>(match, k_number_at);
    if (number >= k_oldest && number <= k_newest && number % 10 == 0 && number % 1000 < 200) {
      version = formatted("{}.{}", number / 1000, number % 1000 / 10);
    }
  }
  return version;
}

std::optional<std::string> cuda_version_of_soname(std::string_view soname) {
  for (const std::string_view stem :
       {"libcudart.so.", "libcublas.so.", "libcublasLt.so.", "libnvrtc.so.", "libnvJitLink.so."}) {
    if (soname.starts_with(stem)) {
      // Every CUDA 11 calls its libraries 11.0 or 11.2.
      const std::string_view version = soname.substr(stem.size());
      return std::string(version.starts_with("11.") ? "11" : version);
    }
  }
  return std::nullopt;
}

std::optional<std::string> cuda_version_of_ptx(std::string_view isa) {
  // PTX 7 came with CUDA 11, and the two have kept in step.
  constexpr int64_t k_first_in_step = 7;
  constexpr int64_t k_distance = 4;
  const int64_t major = parse_integer(isa.substr(0, isa.find('.'))).value_or(0);
  return major >= k_first_in_step ? std::optional(std::to_string(major + k_distance))
                                  : std::nullopt;
}

}  // namespace gpurun
