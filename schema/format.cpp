// The one file that compiles fmt's implementation; it takes no precompiled header.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include "schema/text.hpp"

namespace gpurun::detail {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace gpurun::detail
