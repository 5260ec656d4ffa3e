# A patch for both of Trainer's webhook configurations. Its validators of runtimes stay.
webhooks:
  - name: defaulter.trainjob.trainer.kubeflow.org
    $patch: delete
  - name: validator.trainjob.trainer.kubeflow.org
    $patch: delete
