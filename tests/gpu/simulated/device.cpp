// A "cuda" device for a CPU build of torch. Its tensors lie in host memory. To run an operator, it relabels the
// operands as the CPU's, calls the CPU's kernel, and relabels them and the results as its own.
//
// What it imitates is what makes a GPU awkward: a context that must be started, devices that may not be mixed, a
// generator of its own, errors and copies that are complete only after a synchronise, and the switches below.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <set>

namespace {

using at::Tensor;
using torch::jit::Stack;

const c10::Device HOST(c10::kCPU), GPU(c10::kCUDA, 0);

// ---- The context

// Files in this folder are the switches. They are read when a process starts the device.
std::string folder;
struct {
  bool no_kernels, out_of_memory, little_memory, tf32;
} switches;
const size_t LITTLE_MEMORY = 1 << 16;

bool is_on(const char* name) { return std::ifstream(folder + "/switches/" + name).good(); }

bool is_visible() {
  const char* devices = getenv("CUDA_VISIBLE_DEVICES");
  return !devices || *devices;
}

bool has_started = false;

void start_context() {
  if (has_started) return;
  TORCH_CHECK(is_visible(), "No CUDA GPUs are available");
  void* reserved = mmap(nullptr, size_t(32) << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  TORCH_CHECK(reserved != MAP_FAILED, "CUDA error: out of memory");
  std::ofstream(folder + "/contexts", std::ios::app) << getpid() << "\n";
  while (is_on("slow-start")) sleep(1);
  switches = {is_on("no-kernels"), is_on("out-of-memory"), is_on("little-memory"), is_on("tf32")};
  has_started = true;
}

void admit(size_t bytes) {
  bool fits = !switches.out_of_memory && !(switches.little_memory && bytes > LITTLE_MEMORY);
  TORCH_CHECK(fits, "CUDA out of memory. Tried to allocate ", bytes, " bytes.");
}

// ---- What is left for the next synchronise

bool assert_is_pending = false, is_spoiled = false;
std::vector<std::pair<Tensor, Tensor>> pending_copies;

void require_unspoiled() { TORCH_CHECK(!is_spoiled, "CUDA error: device-side assert triggered"); }

void synchronise() {
  for (auto& [target, source] : std::exchange(pending_copies, {})) target.copy_(source);
  is_spoiled |= assert_is_pending;
  require_unspoiled();
}

// ---- Relabelling

struct WithDevice : c10::TensorImpl {
  using TensorImpl::device_opt_;
};

void relabel(const c10::Storage& storage, c10::Device device) {
  storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().unsafe_set_device(device);
}

void relabel(const Tensor& tensor, c10::Device device) {
  c10::TensorImpl* impl = tensor.unsafeGetTensorImpl();
  impl->_change_backend_component_keys(device);
  impl->*&WithDevice::device_opt_ = device;
  if (impl->has_storage()) relabel(impl->unsafe_storage(), device);
  if (auto* sparse = dynamic_cast<at::SparseTensorImpl*>(impl)) {
    for (const Tensor& part : {sparse->indices(), sparse->values()}) relabel(part, device);
  }
  if (auto* rows = dynamic_cast<at::SparseCsrTensorImpl*>(impl)) {
    for (const Tensor& part : {rows->compressed_indices(), rows->plain_indices(), rows->values()}) {
      relabel(part, device);
    }
  }
}

void gather_tensors(const c10::IValue& value, std::vector<Tensor>& tensors) {
  if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
  if (!value.isList()) return;
  for (const c10::IValue& item : value.toListRef()) gather_tensors(item, tensors);
}

std::vector<Tensor> tensors_in(c10::ArrayRef<c10::IValue> values) {
  std::vector<Tensor> tensors;
  for (const c10::IValue& value : values) gather_tensors(value, tensors);
  return tensors;
}

// While it lives, those of the tensors that are on the device pass for the CPU's.
class OnHost {
 public:
  explicit OnHost(const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
      if (tensor.is_cuda()) lent_.push_back(tensor);
    }
    for (const Tensor& tensor : lent_) relabel(tensor, HOST);
  }
  ~OnHost() {
    for (const Tensor& tensor : lent_) relabel(tensor, GPU);
  }

 private:
  std::vector<Tensor> lent_;
};

// ---- Kernels

// These launch no kernel, so they work on a card for which torch has none.
const std::set<std::string> ONLY_MEMORY = {
    "aten::empty", "aten::empty_strided", "aten::resize_", "aten::set_", "aten::as_strided", "aten::view",
    "aten::_reshape_alias", "aten::_local_scalar_dense"};
const std::set<std::string> TAKE_INDICES_FROM_HOST = {"aten::index", "aten::_index_put_impl_"};
const std::set<std::string> ASSERT_ON_INDICES = {"aten::index_select", "aten::gather"};
// All devices share the kernels of these, which would choose among CUDA's libraries.
const std::set<std::string> CONVOLUTIONS = {"aten::convolution", "aten::_convolution", "aten::convolution_backward"};
const std::set<std::string> OF_CUBLAS = {"aten::mm", "aten::addmm", "aten::bmm"};

at::Generator& device_generator() {
  static at::Generator generator = at::detail::createCPUGenerator(getpid());
  return generator;
}

// While it lives, the CPU's kernels draw the device's random numbers.
struct WithDeviceGenerator {
  WithDeviceGenerator() { swap(); }
  ~WithDeviceGenerator() { swap(); }

  static void swap() {
    at::Generator of_host = at::detail::getDefaultCPUGenerator();
    Tensor state = of_host.get_state();
    of_host.set_state(device_generator().get_state());
    device_generator().set_state(state);
  }
};

void require_one_device(const std::string& name, const std::vector<Tensor>& operands) {
  if (TAKE_INDICES_FROM_HOST.count(name) && operands[0].is_cuda()) return;
  for (const Tensor& operand : operands) {
    TORCH_CHECK(operand.is_cuda() || operand.dim() == 0,
                "Expected all tensors to be on the same device, but ", name, " was given cuda:0 and cpu");
  }
}

// The kernel goes on with a harmless index, and the error is raised at the next synchronise.
void assert_in_range(c10::IValue* arguments) {
  Tensor source = arguments[0].toTensor(), index = arguments[2].toTensor();
  int64_t extent = source.dim() ? source.size(arguments[1].toInt()) : 1;
  if (extent == 0 || !index.lt(0).logical_or(index.ge(extent)).any().item<bool>()) return;
  assert_is_pending = true;
  arguments[2] = index.clamp(0, extent - 1);
}

bool uses_tf32(const std::string& name, c10::ArrayRef<c10::IValue> arguments) {
  const char* overriding = getenv("NVIDIA_TF32_OVERRIDE");
  if (!switches.tf32 || (overriding && *overriding == '0')) return false;
  if (name == "aten::_convolution") return arguments.back().toBool();  // Tracing writes the flag into the call.
  if (name == "aten::convolution") return at::globalContext().allowTF32CuDNN();
  return OF_CUBLAS.count(name) && at::globalContext().allowTF32CuBLAS();
}

// TF32 has 13 bits fewer than float32.
void round_to_tf32(c10::IValue& operand) {
  if (!operand.isTensor() || !operand.toTensor().defined() || operand.toTensor().scalar_type() != at::kFloat) return;
  operand = operand.toTensor().view(at::kInt).add(1 << 12).bitwise_and(-(1 << 13)).view(at::kFloat);
}

void run_on_host(const c10::OperatorHandle& op, Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::string& name = schema.name();
  const size_t count = schema.arguments().size();
  c10::IValue* arguments = stack->data() + stack->size() - count;
  std::vector<Tensor> operands = tensors_in(torch::jit::last(stack, count));

  start_context();
  require_unspoiled();
  require_one_device(name, operands);
  TORCH_CHECK(!switches.no_kernels || ONLY_MEMORY.count(name),
              "CUDA error: no kernel image is available for execution on the device");
  if (name == "aten::_local_scalar_dense") synchronise();

  bool is_for_gpu = true;
  {
    OnHost lent(operands);
    std::optional<WithDeviceGenerator> drawing;
    if (op.hasTag(at::Tag::nondeterministic_seeded)) drawing.emplace();
    if (ASSERT_ON_INDICES.count(name)) assert_in_range(arguments);
    const bool is_tf32 = uses_tf32(name, torch::jit::last(stack, count));
    for (size_t at = 0; at < count; ++at) {
      if (arguments[at].isDevice()) {
        const c10::Device wanted = arguments[at].toDevice();
        TORCH_CHECK(wanted.index() <= 0, "CUDA error: invalid device ordinal");
        is_for_gpu = wanted.is_cuda();
        if (is_for_gpu) arguments[at] = HOST;
      }
      if (arguments[at].isStorage()) relabel(arguments[at].toStorage(), HOST);
      if (is_tf32 && !schema.arguments()[at].is_out()) round_to_tf32(arguments[at]);
    }
    c10::impl::ExcludeDispatchKeyGuard below_autograd(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
    op.callBoxed(stack);
  }

  if (!is_for_gpu) return;
  for (const Tensor& result : tensors_in(torch::jit::last(stack, schema.returns().size()))) {
    // An operand that comes back is where it was: it may be a scalar of the CPU's.
    if (std::ranges::any_of(operands, [&](const Tensor& operand) { return operand.is_same(result); })) continue;
    admit(result.has_storage() ? result.storage().nbytes() : 0);
    relabel(result, GPU);
  }
}

// It leaves its target, the first of three arguments, on the stack as its result.
void copy(const c10::OperatorHandle&, Stack* stack) {
  const bool non_blocking = torch::jit::pop(stack).toBool();
  const Tensor source = torch::jit::pop(stack).toTensor(), target = stack->back().toTensor();
  const bool is_deferred = non_blocking && target.is_cpu() && target.is_pinned();
  if (target.is_cuda() != source.is_cuda() && !is_deferred) synchronise();
  OnHost lent({target, source});
  if (is_deferred) {
    pending_copies.emplace_back(target, source.clone());
    target.zero_();
  } else {
    target.copy_(source);
  }
}

// Each operator of aten that has a kernel for a kind of tensor on the CPU gets one for that kind on the device.
void register_kernels() {
  using Key = c10::DispatchKey;
  const std::map<Key, Key> kinds = {
      {Key::CPU, Key::CUDA}, {Key::SparseCPU, Key::SparseCUDA}, {Key::SparseCsrCPU, Key::SparseCsrCUDA},
      {Key::QuantizedCPU, Key::QuantizedCUDA}, {Key::NestedTensorCPU, Key::NestedTensorCUDA}};
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& id : dispatcher.getAllOpNames()) {
    if (!id.name.starts_with("aten::") || id.name.find("mkldnn") != id.name.npos) continue;
    const bool is_copy = id.overload_name.empty() && id.name == "aten::copy_";
    const bool is_convolution = id.overload_name.empty() && CONVOLUTIONS.count(id.name);
    auto kernel = c10::KernelFunction::makeFromBoxedFunction<run_on_host>();
    if (is_copy) kernel = c10::KernelFunction::makeFromBoxedFunction<copy>();
    for (auto [on_host, on_device] : kinds) {
      const bool is_shared = on_host == Key::CPU && (is_copy || is_convolution);
      if (!is_shared && !dispatcher.findOp(id)->hasKernelForDispatchKey(on_host)) continue;
      // It stays registered for as long as its handle lives.
      new c10::RegistrationHandleRAII(dispatcher.registerImpl(id, on_device, kernel, {}, nullptr, "simulated"));
    }
  }
}

// ---- Memory

// Both kinds come from the CPU's allocator.
struct DeviceAllocator : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    start_context();
    admit(bytes);
    c10::DataPtr memory = c10::GetDefaultCPUAllocator()->allocate(bytes);
    memory.unsafe_set_device(GPU);
    return memory;
  }
  void copy_data(void* target, const void* source, size_t bytes) const override { memcpy(target, source, bytes); }
};

struct PinnedAllocator : c10::Allocator {
  // The end of each block, by its start. It outlives every tensor.
  static inline auto& ends = *new std::map<const void*, const void*, std::greater<>>;

  static void release(void* start) {
    ends.erase(start);
    c10::GetDefaultCPUAllocator()->raw_deallocate(start);
  }
  c10::DataPtr allocate(size_t bytes) override {
    start_context();
    char* start = static_cast<char*>(c10::GetDefaultCPUAllocator()->raw_allocate(bytes));
    ends[start] = start + bytes;
    return {start, start, release, HOST};
  }
  void copy_data(void* target, const void* source, size_t bytes) const override { memcpy(target, source, bytes); }
};

struct Hooks : at::CUDAHooksInterface {
  void init() const override { start_context(); }
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return is_visible(); }
  bool hasCUDA() const override { return is_visible(); }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return has_started; }
  c10::DeviceIndex deviceCount() const override { return is_visible(); }
  c10::Allocator* getPinnedMemoryAllocator() const override {
    static PinnedAllocator allocator;
    return &allocator;
  }
  bool isPinnedPtr(const void* address) const override {
    if (!is_visible()) return false;
    start_context();  // As older releases do, merely to answer.
    auto block = PinnedAllocator::ends.lower_bound(address);
    return block != PinnedAllocator::ends.end() && address < block->second;
  }
};

struct Guard : c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> {
  c10::Device getDevice() const override { return GPU; }
  c10::Device exchangeDevice(c10::Device) const override { return GPU; }
  c10::Stream getStream(c10::Device) const noexcept override { return c10::Stream(c10::Stream::DEFAULT, GPU); }
  c10::Stream getDefaultStream(c10::Device) const override { return getStream(GPU); }
  c10::Stream exchangeStream(c10::Stream) const noexcept override { return getStream(GPU); }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
};

}  // namespace

// ---- What sitecustomize.py calls

extern "C" void install(const char* own_folder) {
  folder = own_folder;
  register_kernels();
  c10::SetAllocator(c10::kCUDA, new DeviceAllocator);
  c10::impl::DeviceGuardImplRegistrar(c10::kCUDA, new Guard);
  at::CUDAHooksRegistry()->Register("CUDAHooks", [](at::CUDAHooksArgs) { return std::make_unique<Hooks>(); });
}

// The same seed gives other numbers than on the CPU.
extern "C" void seed(uint64_t value) { device_generator().set_current_seed(~value); }
