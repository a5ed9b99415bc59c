#pragma once

#include <list>

#include "collector/ingest/handshake.h"
#include "collector/serve/hang_watch.h"
#include "collector/serve/service_socket.h"
#include "collector/serve/window_store.h"

namespace coldtrace {

// The processes that the service watches, each on a thread of its own, so that none waits for another.
class Clients {
 public:
  // `keep` is the length of each one's window.
  Clients(Board& board, WindowStore& store, HangWatch& hangs, Nanos keep, UnitNames names)
      : board_(board), store_(store), hangs_(hangs), keep_(keep), names_(std::move(names)) {}
  Clients(const Clients&) = delete;
  Clients& operator=(const Clients&) = delete;
  // Reviews what each has sent, and lets it go.
  ~Clients();

  // Call every few milliseconds.
  void admit(ServiceSocket& socket);

 private:
  struct Client {
    Descriptor connection;  // The agent seeks another collector when this closes.
    Owner owner;
    Nanos came_at = 0;
    std::atomic<bool> has_left{false};
    std::jthread thread;  // once it has greeted
  };

  void greet(Client& client);
  void watch(AgentLink link, const Client& client, const std::stop_token& stop);
  void refuse(const Owner& owner, const std::string& why);

  Board& board_;
  WindowStore& store_;
  HangWatch& hangs_;
  Nanos keep_;
  UnitNames names_;
  std::list<Client> clients_;
  Nanos quiet_until_ = 0;
};

}  // namespace coldtrace
