#include "schema/error.hpp"

#include <system_error>

namespace gpurun {

Problem problem_of(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr ? own->problem() : Problem::system;
}

std::string describe_errno(int number) {
  return std::generic_category().message(number);
}

}  // namespace gpurun
