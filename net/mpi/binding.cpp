// The only part of the libraries that knows mpi.h. It is compiled once against each MPI's, and
// looks up by name what it would otherwise link to.

#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "mpi/launcher.hpp"
#include "mpi/library.hpp"

#define ORRERY_FIND(name) reinterpret_cast<decltype(&(name))>(symbol(#name))

#ifdef OPEN_MPI
// Its constants, such as MPI_BYTE, are the addresses of variables.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(symbol(#global))
#endif

namespace orrery::net::mpi {
namespace {

void* symbol(const char* name) {
  void* const address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) throw std::runtime_error(std::string("no MPI library defines ") + name);
  return address;
}

#ifdef OPEN_MPI
constexpr const char* family_name = "Open MPI";
MPI_Comm from_fortran(int handle) { return ORRERY_FIND(MPI_Comm_f2c)(handle); }
#else
constexpr const char* family_name = "MPICH";
// Its handles are the same in both languages, and a newer MPI_Comm_f2c would need linking.
MPI_Comm from_fortran(int handle) { return handle; }
#endif

/// Before 4.2, MPICH on UCX stops answering its peers while some still wait for it to confirm that
/// their TCP connections have closed. A build with a PMI of another kind cannot be helped.
bool may_hang_in_finalize() {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  ORRERY_FIND(MPI_Get_library_version)(text.data(), &length);
  const std::string_view build = text.data();
  return build.find("ch4:ucx") != std::string_view::npos &&
         build.find("--with-pmi") == std::string_view::npos;
#else
  return false;
#endif
}

/// MPI's handles are pointers in one family and integers in the other.
template <class Handle>
std::uint64_t packed(Handle handle) {
  std::uint64_t word = 0;
  std::memcpy(&word, static_cast<const void*>(&handle), sizeof(Handle));
  return word;
}

template <class Handle>
Handle unpacked(std::uint64_t word) {
  Handle handle{};
  std::memcpy(static_cast<void*>(&handle), &word, sizeof(Handle));
  return handle;
}

class Duplicate final : public Communicator {
 public:
  Duplicate(MPI_Comm original, bool allows_threads) : allows_threads_(allows_threads) {
    const std::scoped_lock lock(library_mutex);
    ORRERY_FIND(MPI_Comm_dup)(original, &communicator_);
    ORRERY_FIND(MPI_Comm_set_errhandler)(communicator_, MPI_ERRORS_ARE_FATAL);
    ORRERY_FIND(MPI_Comm_rank)(communicator_, &rank_);
    ORRERY_FIND(MPI_Comm_size)(communicator_, &size_);
  }
  ~Duplicate() override {
    const std::scoped_lock lock(library_mutex);
    free_(&communicator_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool allows_threads() const override { return allows_threads_; }

  Request send(int destination, Lane lane, std::span<const std::byte> bytes,
               SendMode mode) override {
    return begin(mode == SendMode::when_taken ? issend_ : isend_, bytes.data(),
                 static_cast<int>(bytes.size()), byte_, destination, static_cast<int>(lane),
                 communicator_);
  }

  std::optional<Notice> probe(Lane lane) override {
    const std::scoped_lock lock(library_mutex);
    int found = 0;
    MPI_Message message{};
    MPI_Status status;
    improbe_(MPI_ANY_SOURCE, static_cast<int>(lane), communicator_, &found, &message, &status);
    if (found == 0) return std::nullopt;
    int size = 0;
    get_count_(&status, byte_, &size);
    return Notice{status.MPI_SOURCE, static_cast<std::size_t>(size), packed(message)};
  }

  Request receive(const Notice& notice, std::byte* bytes) override {
    auto message = unpacked<MPI_Message>(notice.handle);
    return begin(imrecv_, bytes, static_cast<int>(notice.size), byte_, &message);
  }

  Request all_gather(std::span<const std::byte> own, std::byte* all) override {
    const auto size = static_cast<int>(own.size());
    return begin(ORRERY_FIND(MPI_Iallgather), own.data(), size, byte_, all, size, byte_,
                 communicator_);
  }

  Request broadcast(int root, std::span<std::byte> bytes) override {
    return begin(ORRERY_FIND(MPI_Ibcast), bytes.data(), static_cast<int>(bytes.size()), byte_, root,
                 communicator_);
  }

  bool is_done(Request& request) override {
    const std::scoped_lock lock(library_mutex);
    auto handle = unpacked<MPI_Request>(request.handle);
    int done = 0;
    // MPICH's MPI_Test polls the network, a system call, even for a request that is complete.
    get_status_(handle, &done, MPI_STATUS_IGNORE);
    if (done == 0) return false;
    wait_(&handle, MPI_STATUS_IGNORE);
    request.handle = packed(handle);
    return true;
  }

 private:
  template <class... Parameters>
  static Request begin(int (*operation)(Parameters...), auto... arguments) {
    const std::scoped_lock lock(library_mutex);
    MPI_Request request{};
    operation(arguments..., &request);
    return {packed(request)};
  }

  MPI_Comm communicator_{};
  int rank_ = 0;
  int size_ = 0;
  bool allows_threads_;

  MPI_Datatype byte_ = MPI_BYTE;
  decltype(&MPI_Isend) isend_ = ORRERY_FIND(MPI_Isend);
  decltype(&MPI_Issend) issend_ = ORRERY_FIND(MPI_Issend);
  decltype(&MPI_Improbe) improbe_ = ORRERY_FIND(MPI_Improbe);
  decltype(&MPI_Get_count) get_count_ = ORRERY_FIND(MPI_Get_count);
  decltype(&MPI_Imrecv) imrecv_ = ORRERY_FIND(MPI_Imrecv);
  decltype(&MPI_Request_get_status) get_status_ = ORRERY_FIND(MPI_Request_get_status);
  decltype(&MPI_Wait) wait_ = ORRERY_FIND(MPI_Wait);
  decltype(&MPI_Comm_free) free_ = ORRERY_FIND(MPI_Comm_free);
};

class Binding final : public Library {
 public:
  const char* name() const override { return family_name; }
  const char* path() const override { return ORRERY_MPI_LIBRARY; }

  void start() override {
    // Open MPI's plug-ins expect its symbols to be global.
    if (dlopen(ORRERY_MPI_LIBRARY, RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
      throw std::runtime_error(std::string("cannot load ") + family_name +
                               ", which every host of the job needs: " + dlerror());
    }
    if (has_started()) {
      throw std::invalid_argument(
          "this program has started MPI itself; run Orrery through <orrery/mpi.hpp>, or on the "
          "threads transport to stay within a rank");
    }
    int provided = 0;
    ORRERY_FIND(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  }

  void finish() override {
    if (may_hang_in_finalize() && take_leave_of_launcher()) return;
    ORRERY_FIND(MPI_Finalize)();
  }

  std::unique_ptr<Communicator> duplicate(std::optional<int> handle) override {
    if (!has_started()) throw std::invalid_argument("MPI_Init has not been called");
    int level = 0;
    ORRERY_FIND(MPI_Query_thread)(&level);
    if (!handle) return std::make_unique<Duplicate>(MPI_COMM_WORLD, level >= MPI_THREAD_SERIALIZED);
    // The program's own calls do not take our mutex.
    return std::make_unique<Duplicate>(from_fortran(*handle), level == MPI_THREAD_MULTIPLE);
  }

 private:
  static bool has_started() {
    int started = 0;
    ORRERY_FIND(MPI_Initialized)(&started);
    return started != 0;
  }
};

}  // namespace

#ifdef OPEN_MPI
Library& open_mpi_binding() {
#else
Library& mpich_binding() {
#endif
  static Binding binding;
  return binding;
}

}  // namespace orrery::net::mpi
