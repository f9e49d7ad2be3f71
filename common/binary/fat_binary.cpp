// NVIDIA does not document this format. The tests compare what is read here with cuobjdump.
#include "common/binary/fat_binary.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "common/binary/bytes.hpp"
#include "schema/units.hpp"

namespace gpurun {
namespace {

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t body_size;
};

struct ImageHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t body_size;
  uint32_t packed_size;
  uint32_t options_offset;
  uint16_t minor_version;
  uint16_t major_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t obfuscation_key;
  uint64_t unpacked_size;
};

constexpr uint32_t k_magic = 0xba55ed50;
constexpr uint16_t k_ptx = 1;
constexpr uint16_t k_sass = 2;
constexpr uint64_t k_packed_by_old_toolkit = 0x1000;
constexpr uint64_t k_packed_with_lz4 = 0x2000;
constexpr uint64_t k_packed_with_zstd = 0x8000;
constexpr uint64_t k_packed = k_packed_by_old_toolkit | k_packed_with_lz4 | k_packed_with_zstd;
constexpr uint64_t k_architecture_specific = 0x100000;
constexpr uint64_t k_family_specific = 0x200000;

/// An image with no kernel takes about 2 KiB. One past this size is not unpacked to find out.
constexpr uint64_t k_max_unpacked = 64 * k_kib;
// Toolkits know about 20 targets.
constexpr size_t k_max_images = 4096;
constexpr size_t k_max_targets = 256;
constexpr size_t k_max_different = 1024;

struct Image {
  ImageHeader header;
  std::string_view body;

  uint64_t full_size() const {
    return (header.flags & k_packed) != 0 ? header.unpacked_size : body.size();
  }
};
using Images = std::vector<Image>;

Images read_images(std::string_view body) {
  Images images;
  while (!body.empty()) {
    const auto header = value_at<ImageHeader>(body, 0);
    if (header.header_size < sizeof header || images.size() == k_max_images) {
      fail_damaged("a fat binary makes no sense");
    }
    const std::string_view content = slice(body, header.header_size, header.body_size);
    if (header.kind == k_ptx || header.kind == k_sass) {
      images.push_back({header, content});
    }
    body.remove_prefix(header.header_size + content.size());
  }
  return images;
}

template <class Visit>
void for_each_container(std::string_view section, const Visit& visit) {
  // The linker pads between them with zeros.
  for (size_t offset = 0;
       (offset = section.find_first_not_of('\0', offset)) != std::string_view::npos;) {
    const auto header = value_at<ContainerHeader>(section, offset);
    if (header.magic != k_magic || header.header_size < sizeof header) {
      fail_damaged("its device code is not a fat binary");
    }
    visit(read_images(slice(section, offset + header.header_size, header.body_size)));
    offset += header.header_size + header.body_size;
  }
}

/// Nothing if it is packed in a way that is not known here.
std::optional<std::string> unpack(const Image& image) {
  if ((image.header.flags & k_packed) == 0) {
    return std::string(image.body);
  }
  const std::string_view packed = image.body.substr(0, image.header.packed_size);
  std::string content(image.full_size(), '\0');
  size_t size = 0;
  if ((image.header.flags & k_packed_with_zstd) != 0) {
    size = ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size());
  } else if ((image.header.flags & k_packed_with_lz4) != 0) {
    size = LZ4_decompress_safe(packed.data(), content.data(), static_cast<int>(packed.size()),
                               static_cast<int>(content.size()));
  }
  return size == content.size() ? std::optional(std::move(content)) : std::nullopt;
}

/// All images come from one source, so the smallest speaks for them.
bool may_have_kernels(const Images& images) {
  const Image& image = *std::ranges::min_element(images, {}, &Image::full_size);
  const auto content = image.full_size() <= k_max_unpacked ? unpack(image) : std::nullopt;
  return !content || has_bytes(*content, image.header.kind == k_ptx ? ".entry" : ".text.");
}

std::string target_of(const ImageHeader& image) {
  std::string_view suffix;
  if ((image.flags & k_architecture_specific) != 0) {
    suffix = "a";
  } else if ((image.flags & k_family_specific) != 0) {
    suffix = "f";
  }
  return formatted("{}_{}{}", image.kind == k_ptx ? "compute" : "sm", image.architecture, suffix);
}

bool is_older(const std::string& left, const std::string& right) {
  return strverscmp(left.c_str(), right.c_str()) < 0;
}

void add_target(Strings& targets, const std::string& target) {
  const auto place = std::ranges::lower_bound(targets, target, is_older);
  if (place == targets.end() || *place != target) {
    targets.insert(place, target);
  }
  if (targets.size() > k_max_targets) {
    fail_damaged("a fat binary has too many targets");
  }
}

void add_images(FatBinary& binary, const Images& images) {
  for (const auto& [header, body] : images) {
    add_target(header.kind == k_ptx ? binary.ptx : binary.sass, target_of(header));
    if (header.kind == k_ptx) {
      const std::string isa = formatted("{}.{}", header.major_version, header.minor_version);
      binary.ptx_isa = std::min(isa, binary.ptx_isa.value_or(isa), is_older);
    }
  }
}

/// What the user's -rdc sources hold. cudadevrt, which has code for every GPU, does not count.
FatBinary read_relocatable(const DeviceSections& sections) {
  // The linker's "def NAME" lines and the sources built without -rdc have no code here.
  Strings modules = words(sections.module_ids, std::string_view("\0", 1));
  std::erase_if(modules,
                [](const auto& id) { return contains(id, " ") || id == "__NV_MODULE_ID"; });
  FatBinary all;
  size_t index = 0;
  for_each_container(sections.relocatable, [&](const Images& images) {
    if (index >= modules.size() || !contains(modules[index], "cuda_device_runtime")) {
      add_images(all, images);
    }
    ++index;
  });
  return all;
}

}  // namespace

std::vector<FatBinary> read_fat_binaries(const DeviceSections& sections) {
  const FatBinary relocatable = read_relocatable(sections);
  std::vector<FatBinary> binaries;
  for_each_container(sections.linked, [&](const Images& images) {
    FatBinary binary;
    add_images(binary, images);
    // The device linker's output has no PTX, and nothing at all if its input had only PTX.
    if (binary.ptx.empty()) {
      binary.ptx = relocatable.ptx;
      binary.ptx_isa = relocatable.ptx_isa;
    }
    if (std::ranges::find(binaries, binary) == binaries.end() &&
        (images.empty() ? !binary.ptx.empty() : may_have_kernels(images))) {
      binaries.push_back(std::move(binary));
    }
    if (binaries.size() > k_max_different) {
      fail_damaged("it has too many kinds of fat binary");
    }
  });
  return binaries;
}

void sort_oldest_first(Strings& names) {
  std::ranges::sort(names, is_older);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

}  // namespace gpurun
