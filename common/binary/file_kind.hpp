// What sort of file a user has named.
#pragma once

#include <boost/describe/enum.hpp>

#include "schema/text.hpp"

namespace gpurun {

enum class FileKind {
  elf_program,  ///< Also one that is damaged or for another CPU: inspecting it says what is wrong.
  elf_library,
  elf_object,  ///< An object file, a cubin or a core dump.
  script,      ///< Starts with `#!`, perhaps after a byte order mark.
  windows_program,
  mac_program,
  other,  ///< Folders and devices too.
};
BOOST_DESCRIBE_ENUM(FileKind, elf_program, elf_library, elf_object, script, windows_program,
                    mac_program, other)

/// Throws only if the file cannot be read.
FileKind classify(const Path& file);
FileKind classify_bytes(std::string_view bytes);

}  // namespace gpurun
