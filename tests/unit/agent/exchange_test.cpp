#include "agent/exchange.hpp"

#include "agent/tls.hpp"
#include "common/files.hpp"
#include "common/socket.hpp"
#include "schema/journal.hpp"
#include "tests/unit/common/waiting.hpp"

namespace gpurun {
namespace {

/// Breaks once it has delivered `budget` bytes.
class BreakingStream final : public Stream {
 public:
  BreakingStream(Fd socket, size_t budget) : m_socket(std::move(socket)), m_budget(budget) {}

  Task<size_t> read_some(std::span<char> buffer) override {
    const size_t count =
        co_await m_socket.read_some(buffer.first(std::min(buffer.size(), m_budget)));
    m_budget -= count;
    co_return count;
  }
  Task<bool> write(std::string_view bytes) override { return m_socket.write(bytes); }
  void close() override { m_socket.close(); }

 private:
  AsyncFd m_socket;
  size_t m_budget;
};

struct End {
  std::shared_ptr<Exchange> exchange;
  std::string sent;
  std::string received;

  Task<> receive_all() {
    for (bool open = true; open;) {
      const std::string frames = co_await exchange->receive();
      received += frames;
      open = !frames.empty();
    }
  }

  /// No two are alike.
  void send_frames(int count, size_t size) {
    for (int index = 0; index < count; ++index) {
      const std::string frame =
          make_frame(Output{std::to_string(sent.size())}, std::string(size, 'x'));
      sent += frame;
      exchange->send(frame);
    }
  }
};

class Exchanges : public testing::Test {
 protected:
  void TearDown() override {
    relay->exchange->close();
    runner->exchange->close();
  }

  std::shared_ptr<End> start(const char* own, const char* other) {
    make_folders(scratch / own);
    auto end = std::make_shared<End>(std::make_shared<Exchange>(scratch / own));
    end->exchange->follow(scratch / other, 0);
    spawn(end->receive_all(), end);
    return end;
  }

  void connect(size_t relay_budget) {
    auto [near, far] = socket_pair();
    relay->exchange->offer(std::make_shared<BreakingStream>(std::move(near), relay_budget));
    runner->exchange->offer(std::make_shared<AsyncFd>(std::move(far)));
  }

  bool all_arrives() {
    return eventually([this] {
             return relay->received.size() >= runner->sent.size() &&
                    runner->received.size() >= relay->sent.size();
           }) &&
           relay->received == runner->sent && runner->received == relay->sent;
  }

  Scratch scratch;
  std::shared_ptr<End> relay = start("in.0", "out");
  std::shared_ptr<End> runner = start("out", "in.0");
};

TEST_F(Exchanges, NeedNoVisibleFileWhileConnected) {
  relay->exchange->follow(scratch / "not visible", 0);
  runner->exchange->follow(scratch / "not visible", 0);
  runner->send_frames(40,
                      k_chunk_size);  // More than a segment, and than the writer keeps in memory.
  connect(SIZE_MAX);
  relay->send_frames(3, 10);
  EXPECT_TRUE(all_arrives());
}

TEST_F(Exchanges, LoseAndRepeatNothingWhereverTheConnectionBreaks) {
  // In the greeting, right after it, in a header, in a body, and after some whole frames.
  for (const size_t budget : {3, 8, 20, 1000, 350'000}) {
    runner->send_frames(4, 100'000);
    connect(budget);
    relay->send_frames(2, 10);
    runner->send_frames(4, 10);
    ASSERT_TRUE(all_arrives()) << budget;
    EXPECT_FALSE(relay->exchange->is_direct()) << budget;
  }
}

TEST_F(Exchanges, GoOnFromTheFilesOverEachNewConnection) {
  runner->send_frames(3, 1000);
  ASSERT_TRUE(all_arrives());
  for (int round = 0; round < 5; ++round) {
    const size_t before = relay->received.size();
    runner->send_frames(8, 100'000);
    connect(SIZE_MAX);  // In place of the one that is in mid-stream.
    ASSERT_TRUE(eventually([&] { return relay->received.size() > before; }));
  }
  EXPECT_TRUE(all_arrives());
  EXPECT_TRUE(relay->exchange->is_direct());
}

Task<> dial_and_say(Fd socket, std::string identity, std::string key, std::string words) {
  const auto stream = co_await connect_tls(std::move(socket), std::move(identity), std::move(key));
  if (stream) {
    co_await stream->write(words);
  }
}

AcceptedTls dial_as(const std::string& identity, const std::string& key, const std::string& words) {
  auto [near, far] = socket_pair();
  spawn(dial_and_say(std::move(far), identity, key, words));
  return result_of(accept_tls(std::move(near), [](const std::string& name) {
    return name.starts_with("job") ? "the key of " + name : "";
  }));
}

TEST(Tls, AdmitsWhoeverHasTheAllocationsKey) {
  const std::string words(k_mib, 'x');
  const AcceptedTls accepted = dial_as("job1", "the key of job1", words);
  ASSERT_TRUE(accepted.stream);
  EXPECT_EQ(accepted.identity, "job1");
  EXPECT_TRUE(result_of(read_until_end(*accepted.stream)) == words);
}

TEST(Tls, AdmitsNobodyElse) {
  const std::vector<Strings> cases = {
      {"job1", "the key of job2"}, {"job1", ""}, {"other", "the key of job1"}, {"other", ""}};
  for (const Strings& caller : cases) {
    const AcceptedTls accepted = dial_as(caller[0], caller[1], "hello");
    EXPECT_FALSE(accepted.stream) << join(caller, ": ");
    EXPECT_EQ(accepted.identity, "");
  }
}

}  // namespace
}  // namespace gpurun
