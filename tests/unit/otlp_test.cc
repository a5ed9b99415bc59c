#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>

#include "collector/host/descriptor.h"
#include "collector/otlp/sender.h"
#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

TEST_CASE("a dead OTLP receiver costs a bounded queue, and the rest is counted") {
  // It is bound but does not listen, so it refuses every connection.
  const Descriptor dead(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(dead.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(dead.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);

  std::atomic<uint64_t> answered{0};
  std::atomic<uint64_t> dropped{0};
  const auto count = [&](uint64_t sent, uint64_t rejected, uint64_t lost) {
    answered += sent + rejected;
    dropped += lost;
  };
  OtlpSender sender(OtlpEndpoint::parse("http://127.0.0.1:" + std::to_string(ntohs(address.sin_port))), count,
                    [](std::string_view /*line*/) {});
  for (int span = 0; span < 10'000; ++span) sender.send("span");
  CHECK(answered == 0);
  // The queue, and one batch that is being retried.
  CHECK(10'000 - dropped <= 1024 + 256);
  CHECK(10'000 - dropped >= 1024);
}

}  // namespace
}  // namespace coldtrace
