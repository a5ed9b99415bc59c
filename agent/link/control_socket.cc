#include "agent/link/control_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "agent/clock.h"
#include "agent/late/attachment.h"
#include "agent/own_threads.h"
#include "agent/paths.h"
#include "agent/process_guards.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent {
namespace {

constexpr int kRetryMilliseconds = 500;

// Leaves the calling thread with only these descriptors, of which the negative ones mean nothing.
bool keep_only(std::array<int, 2> kept) {
  std::ranges::sort(kept);
  if (raw_syscall(SYS_close_range, kept.back() + 1, INT_MAX, kCloseRangeUnshare) != 0) {
    if (unshare(CLONE_FILES) != 0) return false;
    close_from(kept.back() + 1);
  }
  for (int descriptor = 0; descriptor < kept.back(); ++descriptor) {
    if (descriptor != kept.front()) close(descriptor);
  }
  return true;
}

// In a user namespace, every user that it does not map appears as one and the same.
bool may_stand_for_anyone(uid_t user) {
  constexpr uid_t kUsualOverflow = 65534;
  std::array<char, 128> overflow{};
  const bool told = !read_file("/proc/sys/kernel/overflowuid", overflow).empty();
  if (user != (told ? strtoul(overflow.data(), nullptr, 10) : kUsualOverflow)) return false;
  std::array<char, 128> map{};
  read_file("/proc/self/uid_map", map);
  return std::strstr(map.data(), " 4294967295") == nullptr;
}

// Anyone in the network namespace can reach an abstract socket.
bool is_authorised(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || (peer.uid == geteuid() && !may_stand_for_anyone(peer.uid)));
}

std::atomic<bool> collector_has_gone{false};

class ControlServer {
 public:
  constexpr ControlServer() = default;
  ControlServer(int region, const CollectorLink& collector) : region_(region), collector_(collector) {}

  bool start_listening() {
    if (!keep_only({region_, collector_.connection})) return false;
    std::array<char, 64> name{};
    snprintf(name.data(), name.size(), "@%s%d-%lx", control::kSocketPrefix.data(), getpid(),
             shared_region->header.process_id);
    const std::optional<SocketAddress> address = SocketAddress::of(name.data());
    listener_ = open_socket();
    return address && bind(listener_, address->get(), address->length) == 0 && listen(listener_, 16) == 0;
  }

  void serve_once() {
    const bool seeking = collector_.service && collector_.connection < 0;
    std::array<pollfd, 2 + kMaxClients> watched{{{listener_, POLLIN, 0}, {collector_.connection, 0, 0}}};
    for (size_t index = 0; index < kMaxClients; ++index) watched[2 + index] = {clients_[index], POLLIN, 0};
    if (poll(watched.data(), watched.size(), seeking ? kRetryMilliseconds : -1) < 0) return nap(kSecond);

    for (size_t index = 0; index < kMaxClients; ++index) {
      if (watched[2 + index].revents != 0) read_request(clients_[index]);
    }
    if (watched[0].revents != 0) accept_client();
    if (watched[1].revents != 0) {
      close(std::exchange(collector_.connection, -1));
      collector_has_gone = true;
    }
    if (seeking) collector_.connection = greet(*collector_.service, region_);
    if (collector_.connection >= 0) collector_has_gone = false;
  }

 private:
  static constexpr size_t kMaxClients = 4;

  void accept_client() {
    const int client = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK);
    const auto place = std::ranges::find(clients_, -1);
    if (client >= 0 && place != clients_.end() && is_authorised(client) && send_hello(client, region_)) {
      *place = client;
      return;
    }
    if (client >= 0) close(client);
    nap(10 * kMillisecond);  // Or a stranger could keep this thread busy at the program's expense.
  }

  void read_request(int& client) {
    control::Request request{};
    if (recv(client, &request, sizeof request, 0) != sizeof request) {
      if (client == claimant_) {
        end_attachment();
        claimant_ = -1;
      }
      close(std::exchange(client, -1));
      return;
    }
    control::Answer answer{control::Outcome::Taken};
    if (claimant_ < 0 || claimant_ == client) {
      claimant_ = client;
      answer = handle_request(request);
    }
    send(client, &answer, sizeof answer, MSG_NOSIGNAL);
  }

  int region_ = -1;
  CollectorLink collector_;
  int listener_ = -1;
  std::array<int, kMaxClients> clients_{-1, -1, -1, -1};
  int claimant_ = -1;
};

constinit ControlServer server;
enum class State { Starting, Listening, Failed };
std::atomic<State> state{State::Starting};

void* serve_control_socket(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "coldtrace-ctl");
  move_to_own_cpus(pthread_self());
  const bool listening = server.start_listening();
  if (listening) count_permanent_thread();
  state = listening ? State::Listening : State::Failed;
  if (!listening) return nullptr;
  for (;;) server.serve_once();
}

}  // namespace

bool has_lost_collector() { return collector_has_gone; }

bool open_control_socket(int region_descriptor, const CollectorLink& collector) {
  server = ControlServer(region_descriptor, collector);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, serve_control_socket, nullptr) != 0) return false;
  pthread_detach(thread);
  // With no limit: if the descriptors were closed first, the thread might take others for them.
  while (state == State::Starting) nap(50 * kMicrosecond);
  return state == State::Listening;
}

}  // namespace coldtrace::agent
