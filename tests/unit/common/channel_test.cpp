#include "common/channel.hpp"

#include "common/socket.hpp"
#include "schema/journal.hpp"
#include "tests/unit/support.hpp"

namespace gpurun {
namespace {

/// The bodies of the frames that a channel finds in `bytes`, written `step` bytes at a time.
Strings bodies_in(const std::string& bytes, size_t step) {
  auto [near, far] = socket_pair();
  const auto channel = std::make_shared<Channel>(std::make_shared<AsyncFd>(std::move(near)));
  spawn([](Fd socket, std::string all, size_t size) -> Task<> {
    AsyncFd stream(std::move(socket));
    for (size_t done = 0; done < all.size(); done += size) {
      co_await stream.write(std::string_view(all).substr(done, size));
    }
  }(std::move(far), bytes, step));
  Strings bodies;
  complete(channel->receive_all([&](const Frame& frame) { bodies.emplace_back(frame.body); }));
  return bodies;
}

TEST(Channel, FindsFramesHoweverTheStreamIsCut) {
  const Strings sent = {"a", "", std::string(300'000, 'x'), std::string("\0\xff", 2)};
  std::string bytes;
  for (const auto& body : sent) {
    bytes += make_frame(Output{}, body);
  }
  for (const size_t step : {size_t{97}, size_t{4096}, bytes.size()}) {
    EXPECT_EQ(bodies_in(bytes, step), sent) << step;
  }
}

TEST(Channel, StopsAtADamagedFrame) {
  std::string damaged = make_frame(Output{}, "second");
  damaged.back() = 'x';
  const std::string bytes = make_frame(Output{}, "first") + damaged + make_frame(Output{}, "third");
  EXPECT_THAT(bodies_in(bytes, 5), testing::ElementsAre("first"));
}

TEST(Channel, StopsAtTextThatIsNoFrame) {
  EXPECT_THAT(bodies_in("Welcome to the cluster! Your quota is 91% used.\n", 64),
              testing::IsEmpty());
}

}  // namespace
}  // namespace gpurun
