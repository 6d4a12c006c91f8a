#pragma once

#include <hdf5.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <orrery/io/input_file.hpp>

namespace orrery::io {

/// One file, through libhdf5, which converts between types of number. A failure is an `InputError`
/// that names the file and the object.
class Hdf5File {
 public:
  using Shape = std::vector<hsize_t>;

  explicit Hdf5File(InputFile file);
  /// A new one, in memory until it is saved.
  explicit Hdf5File(const std::filesystem::path& path);

  [[noreturn]] void refuse(const std::string& cause) const;

  bool has(const std::string& path) const;
  /// Empty if it is missing.
  std::vector<double> attribute(const std::string& group, const std::string& name) const;
  Shape shape_of(const std::string& dataset) const;
  /// The bytes that the file has for its numbers, if they are not kept in other files. A dataset of
  /// any shape can have none, and then reads as zeros.
  std::optional<std::uint64_t> stored_size(const std::string& dataset) const;
  /// `numbers` has to have room for all.
  template <class T>
  void read(const std::string& dataset, T* numbers) const {
    read(dataset, type_of<T>(), numbers);
  }

  void add_group(const std::string& path);
  template <class T>
  void add_attribute(const std::string& group, const std::string& name, const T& value) {
    add_attribute(group, name, type_of<T>(), {}, &value);
  }
  template <class T>
  void add_attribute(const std::string& group, const std::string& name,
                     const std::vector<T>& values) {
    add_attribute(group, name, type_of<T>(), {values.size()}, values.data());
  }
  template <class T>
  void add_dataset(const std::string& path, const Shape& shape, const T* numbers) {
    add_dataset(path, type_of<T>(), shape, numbers);
  }
  void save();

 private:
  class Handle {
   public:
    explicit Handle(hid_t id) : id_(id) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { H5Idec_ref(id_); }
    operator hid_t() const { return id_; }

   private:
    hid_t id_;
  };

  template <class T>
  static hid_t type_of() {
    if constexpr (std::same_as<T, double>) {
      return H5T_NATIVE_DOUBLE;
    } else if constexpr (std::same_as<T, std::uint64_t>) {
      return H5T_NATIVE_UINT64;
    } else if constexpr (std::same_as<T, std::uint32_t>) {
      return H5T_NATIVE_UINT32;
    } else {
      static_assert(std::same_as<T, int>);
      return H5T_NATIVE_INT;
    }
  }

  /// Passes on what a call of libhdf5 has returned, unless that is a failure.
  std::int64_t checked(std::int64_t result, const std::string& object) const;
  hid_t open(InputFile& file) const;
  hid_t create() const;
  void read(const std::string& dataset, hid_t type, void* numbers) const;
  void add_attribute(const std::string& group, const std::string& name, hid_t type,
                     const Shape& shape, const void* numbers);
  void add_dataset(const std::string& path, hid_t type, const Shape& shape, const void* numbers);

  std::string name_;
  Handle file_;
};

}  // namespace orrery::io
