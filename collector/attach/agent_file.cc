#include "collector/attach/agent_file.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <stdexcept>

#include "collector/host/random_id.h"
#include "collector/host/system.h"

namespace coldtrace {
namespace {

bool allows_code(const Descriptor& file) {
  struct statvfs mount {};
  return fstatvfs(file.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0;
}

bool sees_same_file(const LiveProcess& process, const Descriptor& root, const std::string& library) {
  constexpr size_t kForFiles = 3;
  // For this thread alone, and with no effect unless we are root.
  const int group = setfsgid(static_cast<gid_t>(process.status_number("Gid:", kForFiles)));
  const int user = setfsuid(static_cast<uid_t>(process.status_number("Uid:", kForFiles)));
  const Descriptor theirs(
      openat(root.get(), library.c_str() + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  setfsuid(user);
  setfsgid(group);
  struct stat one {};
  struct stat other {};
  return theirs && fstat(theirs.get(), &one) == 0 && stat(library.c_str(), &other) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino && allows_code(theirs);
}

// It follows no link, since one in a container could lead root anywhere.
Descriptor open_folder(const Descriptor& root, const std::string& path) {
  Descriptor folder(dup(root.get()));
  for (const std::string_view name : split(path, "/"))
    folder = Descriptor(
        openat(folder.get(), std::string(name).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return folder;
}

}  // namespace

AgentFile::AgentFile(const LiveProcess& process, const std::string& library) {
  // An earlier injection may have left it loaded, and a process must not get two.
  for (const Mapping& mapping : process.mappings()) {
    if (mapping.is_library("libcoldtrace.so")) path_ = mapping.path;
  }
  if (!path_.empty()) return;
  if (access(library.c_str(), R_OK) != 0)
    throw std::runtime_error(library +
                             " is missing; keep the command and the library in their installed layout");
  const Descriptor root(open(process.path("root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (sees_same_file(process, root, library)) {
    path_ = library;
  } else if (!copy_into(root, "/tmp", library) && !copy_into(root, "/var/tmp", library) &&
             !copy_into(root, "/dev/shm", library)) {
    throw std::runtime_error(
        "it cannot read " + library +
        ", and its /tmp takes no copy that could run; mount that file at the same path for it");
  }
}

AgentFile::~AgentFile() {
  if (copy_folder_) unlinkat(copy_folder_.get(), copy_name_.c_str(), 0);
}

bool AgentFile::copy_into(const Descriptor& root, const std::string& folder, const std::string& library) {
  Descriptor place = open_folder(root, folder);
  if (!place || !allows_code(place)) return false;
  copy_name_ = "libcoldtrace.so." + std::to_string(static_cast<uint32_t>(random_id()));
  const Descriptor copy(openat(place.get(), copy_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
  if (!copy) return false;
  const std::string bytes = read_text(library);
  if (write(copy.get(), bytes.data(), bytes.size()) != std::ssize(bytes) || fchmod(copy.get(), 0444) != 0) {
    unlinkat(place.get(), copy_name_.c_str(), 0);
    return false;
  }
  path_ = folder + "/" + copy_name_;
  copy_folder_ = std::move(place);
  return true;
}

}  // namespace coldtrace
