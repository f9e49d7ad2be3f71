#include "client/login_signer.hpp"

#include <gmock/gmock.h>

#include "common/network.hpp"
#include "common/ssh_wire.hpp"

namespace gpurun {
namespace {

struct LoginData {
  std::string session = std::string(32, 's');
  char message = 50;
  std::string service = "ssh-connection";
  std::string method = "publickey";
  char is_signed = 1;

  std::string bytes() const {
    return ssh_string(session) + message + ssh_string("alice") + ssh_string(service) +
           ssh_string(method) + is_signed + ssh_string("ssh-ed25519") + ssh_string("the key");
  }
};

Task<int> try_to_sign(std::string data, std::string account) {
  co_await sign_login(data, account);
  co_return 0;
}

auto is_refused_with(const char* text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

TEST(LoginChallenge, IsReadFromWhatAnSshClientSigns) {
  const auto challenge = LoginChallenge::parse(LoginData().bytes()).value_or(LoginChallenge());
  EXPECT_EQ(challenge.account, "alice");
  EXPECT_EQ(challenge.algorithm, "ssh-ed25519");
  EXPECT_EQ(challenge.key, "the key");
}

TEST(LoginSigner, SignsNothingButAWholeLogin) {
  const std::string login = LoginData().bytes();
  Strings others = {
      login + "x",
      "SSHSIG" + ssh_string("git") + ssh_string("") + ssh_string("sha512") + ssh_string("hash"),
      LoginData{.session = ""}.bytes(),
      LoginData{.session = std::string(1000, 's')}.bytes(),
      LoginData{.message = 51}.bytes(),
      LoginData{.service = "ssh-userauth"}.bytes(),
      LoginData{.method = "hostbased"}.bytes(),
      LoginData{.is_signed = 0}.bytes()};
  for (size_t size = 0; size < login.size(); ++size) {
    others.push_back(login.substr(0, size));
  }
  for (const auto& data : others) {
    EXPECT_THAT([&] { run_event_loop(try_to_sign(data, "alice")); },
                is_refused_with("no SSH login"));
  }
}

TEST(LoginSigner, SignsForTheExpectedAccountOnly) {
  EXPECT_THAT([] { run_event_loop(try_to_sign(LoginData().bytes(), "bob")); },
              is_refused_with("as alice, not as bob"));
  EXPECT_THAT([] { run_event_loop(try_to_sign(LoginData().bytes(), "")); },
              is_refused_with("a site that is new"));
}

TEST(GatewayUrl, IsSecureUnlessItStaysOnThisMachine) {
  EXPECT_EQ(GatewayUrl::parse("Lab.example.org").text(), "https://lab.example.org:443");
  EXPECT_EQ(GatewayUrl::parse("https://[2001:db8::1]:8443/").text(), "https://[2001:db8::1]:8443");
  EXPECT_EQ(GatewayUrl::parse("http://[::1]").text(), "http://[::1]:80");
  for (const char* url :
       {"", "http://lab.example.org", "http://127.example.org", "http://localhost@example.org",
        "https://lab:65536", "https://lab:", "https://lab/path", "https://la b", "https://::1"}) {
    EXPECT_THROW(GatewayUrl::parse(url), Error) << url;
  }
}

}  // namespace
}  // namespace gpurun
