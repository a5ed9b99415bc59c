// The input is a greeting: the kinds of descriptor that come with it, and then its body.
#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <filesystem>

#include "collector/ingest/definition_reader.h"
#include "collector/ingest/handshake.h"
#include "tests/fuzz/fuzz.h"

namespace coldtrace::fuzz {
namespace {

Descriptor descriptor_of_kind(uint8_t kind) {
  if (kind % 8 == 0) return Descriptor(open("/dev/null", O_RDONLY));
  if (kind % 8 == 1) return open_socket();
  Descriptor memory(memfd_create("region", MFD_ALLOW_SEALING));
  const std::array<off_t, 4> sizes = {sizeof(ring::Region), 0, sizeof(ring::Region) - 1, off_t{1} << 40};
  EXPECT(ftruncate(memory.get(), sizes[kind / 8 % sizes.size()]) == 0);
  const std::array<int, 4> seals = {F_SEAL_SHRINK, 0, F_SEAL_GROW, F_SEAL_SHRINK | F_SEAL_WRITE};
  fcntl(memory.get(), F_ADD_SEALS, seals[kind / 32 % seals.size()]);
  return memory;
}

void send_greeting(int connection, Bytes kinds, Bytes body) {
  std::vector<Descriptor> descriptors;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(8 * sizeof(int))> control{};
  auto* rights = new (control.data()) cmsghdr{CMSG_LEN(kinds.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  for (size_t index = 0; index < kinds.size(); ++index) {
    const int number = descriptors.emplace_back(descriptor_of_kind(kinds[index])).get();
    std::memcpy(CMSG_DATA(rights) + index * sizeof number, &number, sizeof number);
  }
  iovec content{const_cast<uint8_t*>(body.data()), body.size()};
  const msghdr message{.msg_iov = &content,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = kinds.empty() ? 0 : CMSG_SPACE(kinds.size() * sizeof(int))};
  EXPECT(sendmsg(connection, &message, 0) == std::ssize(body));
}

void receive_greeting(int connection) {
  std::optional<AgentLink> link;
  try {
    link = receive_agent(connection);
  } catch (const std::runtime_error&) {
    return;
  }
  if (!link) return;
  // Memory that was accepted must stay there, whatever its sender does.
  std::ignore = ftruncate(link->memory.get(), 0);
  link->region->definitions.back() = {};
  read_info(*link->region);
  link->take_rings();
  link->has_ended();
}

auto open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

}  // namespace

void fuzz_socket(Bytes input) {
  const size_t count = input.empty() ? 0 : input[0] % 8;
  if (input.size() <= count) return;
  std::array<int, 2> ends{};
  EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const auto before = open_descriptors();
  send_greeting(theirs.get(), input.subspan(1, count), input.subspan(1 + count));
  receive_greeting(ours.get());
  EXPECT(open_descriptors() == before);
}

}  // namespace coldtrace::fuzz
