#include "common/tunnels.hpp"

namespace gpurun {
namespace {

/// Small, since the frames of jobs wait behind it.
constexpr size_t k_tunnel_piece = 64 * k_kib;
/// A credit frame says that this much has been read.
constexpr size_t k_tunnel_credit = 256 * k_kib;
/// Enough for 50 MB/s at 40 ms.
constexpr size_t k_tunnel_window = 8 * k_tunnel_credit;

}  // namespace

class Tunnels::Tunnel final : public Stream {
 public:
  Tunnel(std::shared_ptr<Channel> channel, uint32_t number)
      : m_channel(std::move(channel)), m_number(number) {}
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel() override { close(); }

  Task<size_t> read_some(std::span<char> buffer) override {
    while (m_arrived.empty() && !m_ended) {
      co_await m_changed.wait();
    }
    const size_t count = m_arrived.copy(buffer.data(), buffer.size());
    m_arrived.erase(0, count);
    for (m_read += count; m_read >= k_tunnel_credit; m_read -= k_tunnel_credit) {
      send(FrameKind::tunnel_credit);
    }
    co_return count;
  }

  Task<bool> write(std::string_view bytes) override {
    while (!bytes.empty() && !m_ended) {
      const size_t count = std::min({bytes.size(), m_room, k_tunnel_piece});
      if (count == 0) {
        co_await m_changed.wait();
        continue;
      }
      send(FrameKind::tunnel_data, bytes.substr(0, count));
      m_room -= count;
      bytes.remove_prefix(count);
      co_await m_channel->drained();
    }
    const bool is_all_sent = bytes.empty();
    co_return is_all_sent;
  }

  void close() override {
    send(FrameKind::tunnel_end);
    m_arrived.clear();
    end();
  }

  void take(const Frame& frame) {
    if (frame.kind == FrameKind::tunnel_end) {
      end();
    } else if (frame.kind == FrameKind::tunnel_credit) {
      m_room += k_tunnel_credit;
    } else if (m_arrived.size() + frame.body.size() > k_tunnel_window) {
      close();
    } else if (!m_ended) {
      m_arrived += frame.body;
    }
    m_changed.notify();
  }

  /// What has arrived can still be read.
  void end() {
    m_ended = true;
    m_changed.notify();
  }

 private:
  void send(FrameKind kind, std::string_view body = {}) const {
    if (!m_ended) {
      m_channel->send(encode_frame({kind, m_number, {}, body}));
    }
  }

  std::shared_ptr<Channel> m_channel;
  uint32_t m_number;
  std::string m_arrived;
  size_t m_read = 0;
  size_t m_room = k_tunnel_window;
  bool m_ended = false;
  Event m_changed;
};

std::shared_ptr<Stream> Tunnels::open(uint32_t number) {
  std::erase_if(m_open, [](const auto& entry) { return entry.second.expired(); });
  auto tunnel = std::make_shared<Tunnel>(m_channel, number);
  m_open[number] = tunnel;
  return tunnel;
}

bool Tunnels::take(const Frame& frame) {
  if (frame.kind < FrameKind::tunnel_data || frame.kind > FrameKind::tunnel_end) {
    return false;
  }
  if (const auto found = m_open.find(frame.call); found != m_open.end()) {
    if (const auto tunnel = found->second.lock()) {
      tunnel->take(frame);
    }
  }
  return true;
}

void Tunnels::end_all() {
  for (const auto& [number, entry] : std::exchange(m_open, {})) {
    if (const auto tunnel = entry.lock()) {
      tunnel->end();
    }
  }
}

}  // namespace gpurun
