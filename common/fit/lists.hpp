// Lists of strings used as sets that keep their order.
#pragma once

#include <algorithm>

#include "schema/text.hpp"

namespace gpurun {

inline bool lists(const Strings& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

inline void add_new(Strings& list, const Strings& items) {
  for (const auto& item : items) {
    if (!lists(list, item)) {
      list.push_back(item);
    }
  }
}

}  // namespace gpurun
