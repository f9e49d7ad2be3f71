#include "server/log.hpp"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>

#include "schema/units.hpp"

namespace gpurun::log {

void open(const Path& file) {
  constexpr size_t k_file_size = 5 * k_mib;
  constexpr size_t k_old_files = 3;
  spdlog::set_default_logger(spdlog::rotating_logger_mt("gateway", file, k_file_size, k_old_files));
  spdlog::set_pattern("%Y-%m-%d %T.%e %l %v");
  spdlog::flush_on(spdlog::level::info);
}

void write(Level level, std::string_view message) {
  spdlog::default_logger_raw()->log(
      level == Level::info ? spdlog::level::info : spdlog::level::warn,
      spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace gpurun::log
