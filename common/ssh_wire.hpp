// SSH's encoding of data (RFC 4251), which ssh-agent speaks too.
#pragma once

#include <arpa/inet.h>

#include "schema/error.hpp"

namespace gpurun {

inline std::string ssh_number(uint32_t number) {
  const uint32_t big_endian = htonl(number);
  return {reinterpret_cast<const char*>(&big_endian), sizeof big_endian};
}

inline std::string ssh_string(std::string_view bytes) {
  return ssh_number(static_cast<uint32_t>(bytes.size())).append(bytes);
}

/// Throws Problem::invalid at the end of the data.
class SshReader {
 public:
  explicit SshReader(std::string_view data) : m_rest(data) {}

  std::string_view rest() const { return m_rest; }
  uint8_t byte() { return take(1)[0]; }
  std::string_view string() { return take(number()); }
  uint32_t number() {
    uint32_t big_endian = 0;
    take(sizeof big_endian).copy(reinterpret_cast<char*>(&big_endian), sizeof big_endian);
    return ntohl(big_endian);
  }

 private:
  std::string_view take(size_t count) {
    if (count > m_rest.size()) {
      fail(Problem::invalid, "an SSH message is cut short");
    }
    return std::exchange(m_rest, m_rest.substr(count)).substr(0, count);
  }

  std::string_view m_rest;
};

}  // namespace gpurun
