#pragma once

// The C++ model that stands for each of Python's, and how Python holds its parts.

#include <orrery/process.hpp>

#include <boost/intrusive/list.hpp>

#include <optional>

#include "interpreter.hpp"

namespace python {

class Model;

/// Something of a model's that Python holds, perhaps for longer than the model lives.
class AnyPart : public boost::intrusive::list_base_hook<
                    boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  AnyPart();
  AnyPart(const AnyPart&) = delete;
  AnyPart& operator=(const AnyPart&) = delete;
  virtual ~AnyPart() = default;

  /// For the model, at its end.
  virtual void end() = 0;

 protected:
  Model* model_;  ///< Null once that has ended.
};

/// All that follows needs Python's lock, except where it says that C++ calls it.
class Model : public orrery::Model {
 public:
  /// For C++: the model of the experiment that this job is running.
  Model();
  /// `make()` gives Python's object.
  explicit Model(const Object& make);

  /// The one whose Python is running on this thread. Throws if there is none.
  static Model& running();
  static Model* running_if_any();

  /// Makes a model the running one until the end of the scope.
  class Running {
   public:
    explicit Running(Model& model);
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

   private:
    Model* outer_;
  };

  nb::object instance() const { return instance_.get(); }
  /// Its `Random` of this name.
  nb::object stream(const std::string& name);
  nb::object own_stream() {
    if (!own_stream_) own_stream_ = Object(stream({}));
    return own_stream_.get();
  }
  /// Throws while its processes are being closed, when nothing new can be made.
  void require_alive() const;

  // For C++.
  void report(orrery::Measures& measures);
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): its owner knows its type.
  void end_processes() noexcept;

  boost::intrusive::list<AnyPart, boost::intrusive::constant_time_size<false>> parts;
  /// What Python has let go of while the model was not running, and so perhaps on another thread.
  std::vector<std::shared_ptr<void>> dropped;
  /// What Python has let go of, but has a name under which it is reported.
  std::vector<std::shared_ptr<void>> kept;
  /// A wait that the running process has made and not awaited.
  const char* forgotten_wait = nullptr;

 private:
  void begin(const std::function<nb::object()>& make);

  Object instance_;
  Object own_stream_;
  std::map<std::string, Object> streams_;
  bool is_ending_ = false;
};

template <std::movable T>
class Part final : public AnyPart {
 public:
  explicit Part(T value, bool is_reported = false)
      : value_(std::move(value)), is_reported_(is_reported) {}

  ~Part() override {
    if (model_ == nullptr) return;
    unlink();
    if (!is_reported_ && model_ == Model::running_if_any()) return;
    (is_reported_ ? model_->kept : model_->dropped)
        .push_back(std::make_shared<T>(std::move(value_)));
  }

  void end() override {
    model_ = nullptr;
    const T last = std::move(value_);
  }

  bool has_ended() const { return model_ == nullptr; }

  T& get() {
    if (model_ == nullptr) throw std::logic_error("this is a part of a Simulation that is gone");
    return value_;
  }

  /// For a wait, which cannot be for a part of another model.
  T& get_in(const Model& model) {
    if (model_ != &model) throw std::logic_error("a process can wait only within its own model");
    return value_;
  }

 private:
  T value_;
  bool is_reported_;
};

/// A process that runs `coroutine`. Throws `TypeError` for anything else.
orrery::ProcessOf<Object> process_of(Model& model, nb::handle coroutine);

/// A new instance of a class that has been bound, and that cannot be moved.
template <class T, class... Arguments>
nb::object new_instance(Arguments&&... arguments) {
  nb::object instance = nb::inst_alloc(nb::type<T>());
  new (nb::inst_ptr<T>(instance)) T(std::forward<Arguments>(arguments)...);
  nb::inst_mark_ready(instance);
  return instance;
}

}  // namespace python
