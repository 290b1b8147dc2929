#include "core/graph/objective.hpp"

#include "core/graph/step_builder.hpp"

namespace mantissa {
namespace {

class Supervised final : public Objective {
 public:
  explicit Supervised(Metric metric) : Objective({{""}, metric}) {}

  void training_step(StepBuilder& step) const override {
    for (Index batch = 0; batch < step.options().accumulate; ++batch) {
      const ValueId targets = step.targets(batch);
      step.backward(0, step.model().loss, step.call(0, step.data(batch)), targets);
    }
    step.optimizer_step(0);
  }

  void predict(StepBuilder& step) const override { step.output(step.call(0, step.data())); }
};

class Adversarial final : public Objective {
 public:
  Adversarial()
      : Objective({.groups = {"discriminator", "generator"},
                   .metric = {"Fréchet score", "Fréchet score", "Fréchet"},
                   .generates_images = true,
                   .adam_learning_rate = 2e-4,
                   .adam_beta1 = 0.5}) {}

  // The real batch goes forward and back before the generator starts, so that the two never hold
  // activations at once.
  void training_step(StepBuilder& step) const override {
    train(step, [&](Index batch) {
      step.backward(discriminator, LossKind::Real, step.call(discriminator, step.data(batch)));
      const ValueId fake = step.call(generator, step.noise(generator, batch));
      step.backward(discriminator, LossKind::Fake, step.call(discriminator, fake));
      return fake;
    });
  }

  // Most code has one loss for the real and the fake batch together.
  void pytorch_step(StepBuilder& step) const override {
    train(step, [&](Index batch) {
      const ValueId real = step.data(batch);
      const ValueId fake = step.call(generator, step.noise(generator, batch));
      const ValueId real_logits = step.call(discriminator, real);
      step.backward(discriminator, LossKind::Fake, step.call(discriminator, fake));
      step.backward(discriminator, LossKind::Real, real_logits);
      return fake;
    });
  }

  void predict(StepBuilder& step) const override {
    step.output(step.call(generator, step.noise(generator)));
  }

 private:
  static constexpr std::size_t discriminator = 0;
  static constexpr std::size_t generator = 1;

  /// `discriminate` takes the discriminator through one batch, and returns its fake images. With
  /// several batches they are made again for the generator, since keeping all would save no memory.
  static void train(StepBuilder& step, const std::function<ValueId(Index)>& discriminate) {
    const Index batches = step.options().accumulate;
    ValueId fake = 0;
    for (Index batch = 0; batch < batches; ++batch) fake = discriminate(batch);
    step.optimizer_step(discriminator);
    for (Index batch = 0; batch < batches; ++batch) {
      if (batches > 1) fake = step.call(generator, step.noise(generator, batch));
      step.backward(generator, LossKind::Real, step.call(discriminator, fake));
    }
    step.optimizer_step(generator);
  }
};

}  // namespace

const Objective& objective_of(Task task) {
  static const Supervised classification({"Accuracy (%)", "accuracy", "", true});
  static const Supervised regression({"Mean squared error", "squared error", "MSE"});
  static const Supervised language({"Test loss", "test loss", "test loss"});
  static const Adversarial adversarial;
  switch (task) {
    case Task::Classification: break;
    case Task::Regression: return regression;
    case Task::Generation: return adversarial;
    case Task::Language: return language;
  }
  return classification;
}

}  // namespace mantissa
