apiVersion: v2
name: queuelens
description: Where a job stands in Kueue's queues, why it waits and when it will start
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [kueue, gpu, scheduler]
